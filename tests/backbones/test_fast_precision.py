import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from open_clip.modified_resnet import ModifiedResNet
from PIL import Image, ImageDraw
from sklearn.datasets import load_digits

from newkind.backbones import Embedder, Request
from newkind.backbones.engines.batches import run_in_batches
from newkind.backbones.loading.libraries import Loaded
from newkind.backbones.loading.network import Network
from newkind.backbones.onnx import candidates
from newkind.backbones.onnx.int8 import quantise_weights
from newkind.backbones.onnx.probes import probe_pixels
from newkind.params.extraction import Backbone, Extraction
from newkind.storage.images import identify_image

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
    return [*photos[:2], *(Request(identify_image(path)[0], path) for path in paths)]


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
def test_a_path_that_breaks_the_contract_is_not_used(
    cosine, ran, photos, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("NEWKIND_CACHE", str(tmp_path / "own"))
    monkeypatch.setattr(candidates, "MEDIAN_COSINE", cosine)
    embedder = Embedder(SMALL_RESNET, FAST)
    run = embedder.record["run"]
    assert (run["precision"], run["arithmetic"], run["runtime"]) == ran
    assert next(embedder.embed(photos)).shape == (6, 512)
    assert "runs in 32-bit arithmetic" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "size"), [("resnet50.a1_in1k", 96), ("vit_small_patch14_dinov2.lvd142m", 112)]
)
def test_other_networks_get_eight_bits_too(model, size, unlike_images, embed, capsys):
    backbone = Backbone(library="timm", model=model, size=size)
    assert Embedder(backbone, FAST).record["run"]["arithmetic"] == "int8"
    similarity = candidates.cosines(
        embed(backbone, unlike_images), embed(backbone, unlike_images, precision="exact")
    )
    assert np.median(similarity) >= 0.997 and similarity.min() >= 0.99
    assert "32-bit" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "build",
    [
        lambda: ModifiedResNet([1, 1, 1, 1], output_dim=32, heads=4, image_size=64, width=16),
        lambda: timm.create_model(
            "vit_tiny_patch16_224",
            **{"img_size": 64, "depth": 4, "num_classes": 0, "global_pool": "avg"},
            **{"reg_tokens": 2, "qkv_bias": False, "init_values": 0.5},
        ),
    ],
    ids=["CLIP's ResNet", "a transformer with registers that averages"],
)
def test_both_eight_bit_graphs_follow_the_network(build):
    torch.manual_seed(0)
    tower = build().requires_grad_(False)
    for module in tower.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.weight.uniform_(0.5, 1.5)  # Until they are trained, both may be zero.
            module.bias.normal_(0, 0.1)
    recipe = Embedder(SMALL_RESNET, FAST).preprocessing
    network, pixels = Network(Loaded(tower, tower, "", recipe)), probe_pixels(recipe, "check")
    exact = [output.numpy() for output in network(torch.from_numpy(pixels))]
    graphs = [make for kind, make in candidates._candidates(network, pixels) if kind == "int8"]
    assert len(graphs) == 3 and len(exact) == 4
    for make in graphs:
        outputs = run_in_batches(candidates.OnnxRunner(make()), pixels)
        assert candidates.keeps_contract(outputs, exact)
        assert not candidates.keeps_contract([output[::-1] for output in outputs], exact)


@given(st.integers(0, 1000), st.sampled_from([1, 9]), st.floats(-3, 3))
def test_quantised_weights_cannot_saturate_16_bits(seed, taps, shift):
    weights = (np.random.default_rng(seed).standard_t(2, (taps, 16, 8)) + shift).astype(np.float32)
    integers, step = quantise_weights(weights)
    assert 255 * np.abs(integers[0::2].astype(int) + integers[1::2]).max() < 2**15
    assert (np.abs(integers * step - weights.reshape(-1, 8)) <= 1.001 * step).all()
