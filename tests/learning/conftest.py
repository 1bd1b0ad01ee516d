import pytest

from newkind import IncrementalClassifier

SETTINGS = {"improve": {}, "frozen": {"old_classes": "frozen"}, "kppca": {"method": "kppca"}}


@pytest.fixture(params=list(SETTINGS))
def model(request):
    return IncrementalClassifier(**SETTINGS[request.param])


@pytest.fixture(params=["frozen", "kppca"])
def frozen(request):
    return IncrementalClassifier(**SETTINGS[request.param])
