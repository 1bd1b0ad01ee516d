import pytest

from newkind import IncrementalClassifier


@pytest.fixture(params=["adaptive", "kppca"])
def model(request):
    return IncrementalClassifier(method=request.param)
