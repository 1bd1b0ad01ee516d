"""The papers' experiments in a project: presets, studies, and a backbone tuned on the base."""
