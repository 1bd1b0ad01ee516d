import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from sklearn.datasets import load_digits

from newkind.backbones import Embedder, Request
from newkind.backbones.onnx import candidates
from newkind.backbones.onnx.int8 import quantise_weights
from newkind.params.extraction import Backbone, Extraction
from newkind.storage.images import inspect_image

FAST = Extraction(device="cpu")
SMALL_RESNET = Backbone(library="timm", model="resnet18.tv_in1k", size=64)


@pytest.fixture
def unlike_images(photos, tmp_path):
    images = [Image.fromarray((digit * 15).astype(np.uint8)) for digit in load_digits().images[:3]]
    images += [Image.new("RGB", (200, 200), colour) for colour in ("black", "red", "white", "grey")]
    ImageDraw.Draw(images[-1]).ellipse((90, 90, 95, 95), "green")
    images += [Image.open(photo.path).resize((32, 32)) for photo in photos[:2]]
    images.append(Image.open(photos[0].path).resize((4000, 3000)))
    paths = [tmp_path / f"{number}.png" for number in range(len(images) - 1)]
    paths.append(tmp_path / "large.jpg")
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    return [*photos[:2], *(Request(inspect_image(path), path) for path in paths)]


@pytest.mark.parametrize("name", ["clip", "resnet"])
def test_the_contract_holds_on_unlike_images(name, backbones, unlike_images, embed):
    fast = Embedder(backbones[name], FAST).record
    exact = Embedder(backbones[name], Extraction(precision="exact", device="cpu")).record
    assert (fast["run"]["arithmetic"], exact["run"]["arithmetic"]) == ("int8", "fp32")
    assert fast["backbone"] == exact["backbone"]
    similarity = candidates.cosines(
        embed(backbones[name], unlike_images),
        embed(backbones[name], unlike_images, precision="exact"),
    )
    assert np.median(similarity) >= 0.997 and similarity.min() >= 0.99


@pytest.mark.parametrize("precision", ["fast", "exact"])
@pytest.mark.parametrize("name", ["clip", "resnet"])
def test_a_vector_ignores_its_neighbours(name, precision, backbones, photos, embed, cache):
    together = embed(backbones[name], photos, precision=precision, workers=2)
    for file in (cache / "vectors").iterdir():
        file.unlink()
    order = [3, 5, 1]
    apart = embed(backbones[name], [photos[i] for i in order], precision=precision, workers=1)
    np.testing.assert_array_equal(apart, together[order])


def test_two_cold_preparations_agree(photos, embed, tmp_path, monkeypatch):
    first = embed(SMALL_RESNET, photos)
    monkeypatch.setenv("NEWKIND_CACHE", str(tmp_path / "cold"))
    np.testing.assert_array_equal(embed(SMALL_RESNET, photos), first)


def test_a_damaged_model_is_prepared_again(photos, embed, tmp_path, monkeypatch):
    monkeypatch.setenv("NEWKIND_CACHE", str(tmp_path / "own"))
    first = embed(SMALL_RESNET, photos)
    (model,) = (tmp_path / "own/models").glob("*.onnx")
    model.write_bytes(model.read_bytes()[:1000])
    next((tmp_path / "own/vectors").iterdir()).unlink()
    np.testing.assert_array_equal(embed(SMALL_RESNET, photos), first)


@pytest.mark.parametrize(
    ("cosine", "ran"),
    [(0.999999, ("fast", "fp32", "onnxruntime")), (2, ("exact", "fp32", "torch"))],
)
def test_a_path_that_breaks_the_contract_is_not_used(cosine, ran, photos, tmp_path, monkeypatch):
    monkeypatch.setenv("NEWKIND_CACHE", str(tmp_path / "own"))
    monkeypatch.setattr(candidates, "MEDIAN_COSINE", cosine)
    embedder = Embedder(SMALL_RESNET, FAST)
    run = embedder.record["run"]
    assert (run["precision"], run["arithmetic"], run["runtime"]) == ran
    assert next(embedder.embed(photos)).shape == (6, 512)


@given(st.integers(0, 1000), st.sampled_from([1, 9]), st.floats(-3, 3))
def test_quantised_weights_cannot_saturate_16_bits(seed, taps, shift):
    weights = (np.random.default_rng(seed).standard_t(2, (taps, 16, 8)) + shift).astype(np.float32)
    integers, step = quantise_weights(weights)
    assert 255 * np.abs(integers[0::2].astype(int) + integers[1::2]).max() < 2**15
    assert (np.abs(integers * step - weights.reshape(-1, 8)) <= 1.001 * step).all()
