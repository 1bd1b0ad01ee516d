import pytest

from newkind import IncrementalClassifier

SETTINGS = {"improve": {}, "frozen": {"old_classes": "frozen"}, "kppca": {"method": "kppca"}}


@pytest.fixture(params=list(SETTINGS))
def model(request):
    return IncrementalClassifier(**SETTINGS[request.param])


@pytest.fixture
def strict_tensors(monkeypatch):
    """As on a GPU, a tensor mixes neither with arrays nor with one that was made elsewhere."""
    import torch

    def refuse(*_, **__):
        raise TypeError("a tensor was used as an array")

    monkeypatch.setattr(torch.Tensor, "__array__", refuse)
    with torch.device("meta"):
        yield


@pytest.fixture(params=["frozen", "kppca"])
def frozen(request):
    return IncrementalClassifier(**SETTINGS[request.param])
