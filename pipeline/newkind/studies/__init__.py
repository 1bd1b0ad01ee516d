"""The papers' tables and studies, repeated over seeds on a benchmark that is held in memory."""
