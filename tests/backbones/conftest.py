import shutil

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from newkind.backbones import Embedder, Request
from newkind.params.extraction import Backbone, Extraction
from newkind.storage.images import identify_image


@pytest.fixture(scope="session")
def backbones():
    return {
        "clip": Backbone(library="open_clip", model="ViT-B-32-quickgelu", weights="openai"),
        "resnet": Backbone(library="timm", model="resnet18.tv_in1k"),
    }


@pytest.fixture(scope="session")
def prepared_models(tmp_path_factory):
    return tmp_path_factory.mktemp("prepared")


@pytest.fixture(autouse=True)
def cache(prepared_models, monkeypatch):
    """Every test starts with no cached vector. Prepared models are shared, as they take a while."""
    shutil.rmtree(prepared_models / "vectors", ignore_errors=True)
    monkeypatch.setenv("NEWKIND_CACHE", str(prepared_models))
    return prepared_models


@pytest.fixture
def photos(tmp_path):
    """Requests for six different JPEG files."""
    paths = [tmp_path / f"photo {number}.jpg" for number in range(6)]
    for number, path in enumerate(paths):
        pixels = load_sample_images().images[number % 2]
        Image.fromarray(pixels[20 * number :, : 640 - 50 * number]).save(path)
    return [Request(identify_image(path)[0], path) for path in paths]


@pytest.fixture
def embed():
    def embed(backbone, requests, device="cpu", **options):
        embedder = Embedder(backbone, Extraction(device=device, **options))
        return np.concatenate(list(embedder.embed(requests)))

    return embed
