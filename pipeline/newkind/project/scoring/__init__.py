"""Measuring a project's classifier and clusters. Nothing else reads the truth."""
