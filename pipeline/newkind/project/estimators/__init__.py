"""The classifier and the discoverer that params.yaml describes, and what they are taught."""
