import numpy as np
import pytest
import timm
import torch
from PIL import Image

from newkind.backbones import Embedder
from newkind.backbones.engines import batches
from newkind.backbones.onnx.candidates import cosines
from newkind.backbones.onnx.runner import OnnxRunner
from newkind.backbones.text import embed_names
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone, Extraction

FAST = Extraction(device="cpu")


def inner(backbone, layers, grid=1):
    return Backbone.model_validate(backbone.model_dump() | {"layers": layers, "grid": grid})


@pytest.mark.parametrize("grid", [1, 2])
def test_a_resnets_layers_are_timms_own_feature_maps(grid, backbones, photos, embed):
    backbone = inner(backbones["resnet"], [1, 3], grid)
    model = timm.create_model(backbone.model, pretrained=True, features_only=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        maps = model(transform(Image.open(photos[0].path))[None])
    pooled = (torch.nn.functional.adaptive_avg_pool2d(maps[n], grid) for n in (1, 3))
    expected = np.hstack([cells.permute(0, 2, 3, 1).flatten(1) for cells in pooled])
    assert cosines(embed(backbone, photos[:1], precision="exact"), expected) > 0.9999
    assert cosines(embed(backbone, photos[:1]), expected) > 0.997


def test_a_transformer_has_inner_layers_but_they_know_no_words(backbones, photos, embed):
    backbone = inner(backbones["clip"], [2], grid=2)
    fast, exact = embed(backbone, photos[:2]), embed(backbone, photos[:2], precision="exact")
    assert fast.shape == (2, 4 * 768) and cosines(fast, exact).min() > 0.997
    assert embed_names(Embedder(backbone, FAST).record, ["fox"]) is None


def test_all_views_come_from_one_decoding_and_one_run_of_each_network(
    backbones, photos, embed, cache, monkeypatch
):
    views = [backbones["resnet"], backbones["clip"], inner(backbones["resnet"], [2, 3], 2)]
    apart = [embed(view, photos) for view in views]
    for file in (cache / "vectors").iterdir():
        file.unlink()
    decoded, run, decode, call = [], [], batches.open_image, OnnxRunner.__call__
    monkeypatch.setattr(batches, "open_image", lambda *a: decoded.append(1) or decode(*a))
    monkeypatch.setattr(OnnxRunner, "__call__", lambda r, x: run.append(len(x)) or call(r, x))

    first, *others = (Embedder(view, FAST) for view in views)
    keys = [photo.key for photo in photos]
    list(first.embed(photos, {others[0]: keys[:5], others[1]: keys}))
    assert (len(decoded), sum(run)) == (6, 6 + 5)
    assert [other.missing(photos) for other in others] == [1, 0]
    for view, expected in zip(views, apart, strict=True):
        np.testing.assert_array_equal(embed(view, photos), expected)


def test_layers_that_do_not_exist_are_refused(tmp_path):
    with pytest.raises(ValueError, match="name some under `layers`"):
        Backbone(library="timm", model="resnet18", grid=2)
    torch.save(timm.create_model("test_efficientnet").state_dict(), tmp_path / "net.pth")
    weights = str(tmp_path / "net.pth")
    backbone = Backbone(library="timm", model="test_efficientnet", weights=weights, layers=[1])
    with pytest.raises(NewkindError, match="Remove `layers`"):
        _ = Embedder(backbone, FAST).record
