"""The stages of dvc.yaml. Each module has a `run` that reads, calls and writes."""
