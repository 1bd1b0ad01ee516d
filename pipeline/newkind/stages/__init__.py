"""The stages of dvc.yaml: each module but `forkserver` has a `run` that reads, calls, writes."""
