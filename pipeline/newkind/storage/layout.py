"""Where a project keeps its files, relative to its root. dvc.yaml names the same paths."""

from pathlib import Path

RAW = Path("data/raw")
DATASETS = Path("data/datasets")
PREPARED = Path("data/prepared")
MANIFESTS = Path("data/manifests")
TRUTH = Path("data/truth")
FINGERPRINTS = Path("data/fingerprints")
WEIGHTS = Path("weights")
FEATURES = Path("features")
MODELS = Path("models")
REPORTS = Path("reports")
PLUGINS = Path("pipeline")
PIPELINE = Path("dvc.yaml")
SCRATCH = Path(".dvc/tmp/newkind")  # what only saves time, or guards a write

# What a person decides. No stage writes these.
NAMES = Path("data/names.csv")
ACCEPTED = Path("data/accepted")
DISMISSED = Path("data/dismissed.csv")

MEMBERS = REPORTS / "discovery/members.csv"
CLUSTERS = REPORTS / "discovery/clusters.json"
METRICS = REPORTS / "metrics.json"
PLOTS = REPORTS / "plots"
PREDICTIONS = REPORTS / "evaluation/predictions.csv"
SUSPECTS = REPORTS / "evaluation/suspects.csv"
DETAILS = REPORTS / "evaluation/details.json"
STUDIES = REPORTS / "studies"
PAGE = REPORTS / "index.html"


def samples(session: str) -> Path:
    return MANIFESTS / session / "samples.csv"


def labels(session: str) -> Path:
    return MANIFESTS / session / "labels.csv"


def skipped(session: str) -> Path:
    return MANIFESTS / session / "skipped.csv"


def ledger(session: str) -> Path:
    return MANIFESTS / session / "ledger.csv"


def truth(session: str) -> Path:
    return TRUTH / f"{session}.csv"


def features(session: str, view: str) -> Path:
    return FEATURES / session / f"{view}.h5"


def snapshot(session: str) -> Path:
    return MODELS / f"{session}.h5"
