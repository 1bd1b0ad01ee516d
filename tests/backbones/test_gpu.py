"""Extraction on a real GPU."""

import shutil

import numpy as np
import pytest

from newkind.backbones import Embedder
from newkind.backbones.onnx.candidates import cosines
from newkind.params.extraction import Extraction

pytestmark = pytest.mark.gpu


@pytest.fixture(params=["clip", "resnet", "resnet-inner"])
def backbone(request, backbones):
    name, _, inner = request.param.partition("-")
    return backbones[name].model_copy(update={"layers": (2, 3), "grid": 2} if inner else {})


def test_the_default_is_half_precision_and_keeps_the_promise(backbone, photos, embed):
    run = Embedder(backbone, Extraction()).record["run"]
    assert (run["device"], run["arithmetic"]) == ("cuda", "fp16")
    exact = embed(backbone, photos, precision="exact")
    assert cosines(embed(backbone, photos, device="auto"), exact).min() >= 0.997


def test_exact_vectors_differ_from_the_cpus_by_rounding_alone(backbone, photos, embed):
    on_cpu, on_gpu = (embed(backbone, photos, precision="exact", device=d) for d in ("cpu", "cuda"))
    assert np.linalg.norm(on_gpu - on_cpu) <= 2e-5 * np.linalg.norm(on_cpu)  # too tight for TF32


@pytest.mark.parametrize("precision", ["fast", "exact"])
def test_a_vector_does_not_depend_on_its_company(backbone, photos, embed, cache, precision):
    requests = [photo._replace(crop=crop) for photo in photos for crop in range(50)]
    together = embed(backbone, requests, device="cuda", precision=precision)
    for rows in (slice(None, None, -1), slice(77, 78)):
        shutil.rmtree(cache / "vectors")
        apart = embed(backbone, requests[rows], device="cuda", precision=precision, workers=1)
        np.testing.assert_array_equal(apart, together[rows])
