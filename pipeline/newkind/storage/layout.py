"""Where a project keeps its files, relative to its root. dvc.yaml names the same paths."""

from pathlib import Path

PIPELINE = Path("dvc.yaml")
PLUGINS = Path("pipeline")
WEIGHTS = Path("weights")
DATA = Path("data")
RAW, DATASETS, PREPARED = DATA / "raw", DATA / "datasets", DATA / "prepared"  # of benchmarks

# What the stages write for each other.
FINGERPRINTS = DATA / "fingerprints"
LISTINGS = DATA / "listings"
MANIFESTS = DATA / "manifests"
TRUTH = DATA / "truth"
FEATURES = Path("features")
MODELS = Path("models")
REPORTS = Path("reports")
SCRATCH = Path(".dvc/tmp/newkind")  # what only saves time, or guards a write

# What a person decides. No stage writes these.
NAMES = Path("data/names.csv")
ACCEPTED = Path("data/accepted")
DISMISSED = Path("data/dismissed.csv")
ARCHIVE = Path("data/archive")

MEMBERS = REPORTS / "discovery/members.csv"
CLUSTERS = REPORTS / "discovery/clusters.json"
METRICS = REPORTS / "metrics.json"
PLOTS = REPORTS / "plots"
PREDICTIONS = REPORTS / "evaluation/predictions.csv"
SUSPECTS = REPORTS / "evaluation/suspects.csv"
DETAILS = REPORTS / "evaluation/details.json"
STUDIES = REPORTS / "studies"
PAGE = REPORTS / "index.html"


def decisions(session: str) -> Path:
    return ACCEPTED / f"{session}.csv"


def corrected_photos(session: str) -> Path:
    return ACCEPTED / f"{session}.photos.csv"


def listing(session: str) -> Path:
    return LISTINGS / f"{session}.csv"


def archived_listing(session: str) -> Path:
    return ARCHIVE / session / "listing.csv"


def archived_features(session: str, view: str) -> Path:
    return ARCHIVE / session / f"{view}.h5"


def samples(session: str) -> Path:
    return MANIFESTS / session / "samples.csv"


def labels(session: str) -> Path:
    return MANIFESTS / session / "labels.csv"


def skipped(session: str) -> Path:
    return MANIFESTS / session / "skipped.csv"


def ledger(session: str) -> Path:
    return MANIFESTS / session / "ledger.csv"


def waiting(session: str) -> Path:
    return MANIFESTS / session / "waiting.csv"


def truth(session: str) -> Path:
    return TRUTH / f"{session}.csv"


def features(session: str, view: str) -> Path:
    return FEATURES / session / f"{view}.h5"


def snapshot(session: str) -> Path:
    return MODELS / f"{session}.h5"
