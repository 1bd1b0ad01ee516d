import json
import shutil

import h5py
import numpy as np
import pytest
import torch
from PIL import Image
from pydantic import ValidationError

from newkind.backbones import Embedder, Request
from newkind.backbones.estimate import expected_rate
from newkind.backbones.loading.libraries import find_files, load_model
from newkind.backbones.onnx.candidates import cosines
from newkind.backbones.text import embed_names
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone, Extraction
from newkind.storage.images import identify_image

EXACT = Extraction(precision="exact", device="cpu")
ON_THE_HUB = Backbone(library="timm", model="hf-hub:timm/resnet18.tv_in1k")


def test_timm_vectors_are_the_librarys_own(backbones, photos, embed):
    import timm

    model = timm.create_model("resnet18.tv_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        own = model(torch.stack([transform(Image.open(photo.path)) for photo in photos]))
    ours = embed(backbones["resnet"], photos, precision="exact")
    np.testing.assert_allclose(ours, own, atol=0.02)


def test_clip_vectors_match_the_published_features(backbones, real_data, embed, tmp_path):
    import tarfile

    with tarfile.open(real_data / "images/cifar100-part.tar.gz") as archive:
        members = [member for member in archive if member.name.endswith(".png")][::420]
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path, members)
    paths = sorted(tmp_path.rglob("*.png"))
    with h5py.File(real_data / "features/cifar100.h5") as file:
        rows = {path: row for row, path in enumerate(file["path"].asstr()[()])}
        view = file["views/clip-vit-b32"]
        published = np.array([view[rows["/".join(path.parts[-3:])]] for path in paths], np.float32)
    requests = [Request(identify_image(path)[0], path) for path in paths]
    assert cosines(embed(backbones["clip"], requests, precision="exact"), published).min() > 0.999


def test_the_weights_decide_the_activation(backbones, photos, embed):
    plain_name = backbones["clip"].model_copy(update={"model": "ViT-B-32"})
    a, b = (
        embed(entry, photos[:1], precision="exact") for entry in (plain_name, backbones["clip"])
    )
    np.testing.assert_array_equal(a, b)


def test_hub_folder_and_file_give_the_same_vectors(backbones, photos, embed, tmp_path):
    for path in next(find_files(ON_THE_HUB))[0]:
        shutil.copy(path, tmp_path)
    folder = Backbone(library="timm", model=f"local-dir:{tmp_path}")
    file = Backbone(
        library="timm", model="resnet18.tv_in1k", weights=f"{tmp_path}/model.safetensors"
    )
    expected = embed(backbones["resnet"], photos[:1], precision="exact")
    for entry in (ON_THE_HUB, folder, file):
        np.testing.assert_array_equal(embed(entry, photos[:1], precision="exact"), expected)


def test_replaced_weights_are_another_backbone(photos, embed, tmp_path):
    import timm

    path = tmp_path / "own.pth"
    entry = Backbone(library="timm", model="resnet10t", weights=str(path))
    torch.save(timm.create_model("resnet10t").state_dict(), path)
    record, before = Embedder(entry, EXACT).record, embed(entry, photos[:1], precision="exact")
    torch.save(timm.create_model("resnet10t").state_dict(), path)
    assert not np.array_equal(embed(entry, photos[:1], precision="exact"), before)
    with pytest.raises(NewkindError, match="not the ones on record"):
        list(Embedder.from_record(record, EXACT).embed(photos))


def test_a_record_rebuilds_its_backbone_in_an_empty_cache(
    backbones, photos, embed, tmp_path, monkeypatch
):
    entry = backbones["resnet"].model_copy(update={"pad": True, "size": 128})
    record = json.loads(json.dumps(Embedder(entry, EXACT).record))
    assert record["backbone"]["preprocessing"]["fit"] == "pad"
    expected = embed(entry, photos, precision="exact")
    monkeypatch.setenv("NEWKIND_CACHE", str(tmp_path / "elsewhere"))
    rebuilt = Embedder.from_record(record, EXACT)
    np.testing.assert_array_equal(next(rebuilt.embed(photos)), expected)
    assert (rebuilt.record, rebuilt.dimensions) == (record, 512)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"library": "timm", "model": "resnet18.tv_in1"}, "Did you mean 'resnet18.tv_in1k'"),
        ({"library": "timm", "model": "qqqq"}, "timm has no model"),
        ({"library": "timm", "model": "resnet18", "weights": "gone.pth"}, "does not exist"),
        ({"library": "timm", "model": "resnet18", "weights": "junk.pth"}, "cannot build"),
        ({"library": "timm", "model": "local-dir:."}, "must hold config.json"),
        ({"library": "open_clip", "model": "ViT-B32", "weights": "openai"}, "'ViT-B-32'"),
        ({"library": "open_clip", "model": "RN50", "weights": "opnai"}, "Did you mean 'openai'"),
    ],
)
def test_a_wrong_entry_never_gives_a_random_network(entry, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "junk.pth").write_text("junk")
    with pytest.raises(NewkindError, match=message):
        _ = Embedder(Backbone(**entry), EXACT).record


@pytest.fixture(scope="module")
def resnet18_weights():
    from safetensors.torch import load_file

    return load_file(next(find_files(ON_THE_HUB))[0][0])


@pytest.mark.parametrize("prefix", ["model.", "module.backbone._orig_mod."])
def test_a_wrapped_checkpoint_with_its_own_head_loads_whole(
    prefix, resnet18_weights, backbones, photos, embed, tmp_path
):
    state = resnet18_weights | {"fc.1.weight": torch.ones(3), "loss.weight": torch.ones(3)}
    torch.save({"state_dict": {prefix + key: state[key] for key in state}}, tmp_path / "a.pth")
    entry = Backbone(library="timm", model="resnet18.tv_in1k", weights=f"{tmp_path}/a.pth")
    found, expected = (
        embed(e, photos[:1], precision="exact") for e in (entry, backbones["resnet"])
    )
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        ("resnet34", dict, r"lacks \d+ .* layer1\.2"),
        ("resnet18", lambda s: {f"student.{key}": s[key] for key in s}, "lacks"),
        ("resnet18", lambda s: {key: s[key] for key in s if "running" not in key}, "running_mean"),
        ("resnet18", lambda s: s | {"layer1.2.conv1.weight": torch.ones(1)}, "no place for 1"),
        ("resnet18", lambda s: {}, "no weights"),
    ],
)
def test_a_checkpoint_that_fits_in_part_is_refused(
    model, change, message, resnet18_weights, tmp_path
):
    torch.save(change(resnet18_weights), tmp_path / "a.pth")
    with pytest.raises(NewkindError, match=message):
        _ = Embedder(
            Backbone(library="timm", model=model, weights=f"{tmp_path}/a.pth"), EXACT
        ).record


def test_a_model_folder_must_fit_too(tmp_path):
    checkpoint, config = next(find_files(ON_THE_HUB))[0]
    (tmp_path / checkpoint.name).symlink_to(checkpoint)
    (tmp_path / config.name).write_text(config.read_text().replace("resnet18", "resnet34"))
    with pytest.raises(NewkindError, match="lacks"):
        _ = Embedder(Backbone(library="timm", model=f"local-dir:{tmp_path}"), EXACT).record


def test_every_tag_keeps_the_activation_of_its_weights(monkeypatch, tmp_path):
    import open_clip

    def stop(name, **options):
        raise StopIteration(open_clip.get_model_config(name) | options)

    monkeypatch.setattr(open_clip, "create_model_from_pretrained", stop)
    quick = set()
    for name, tag in open_clip.list_pretrained():
        with pytest.raises(StopIteration) as built:
            load_model(Backbone(library="open_clip", model=name, weights=tag), [tmp_path])
        if built.value.value.get("quick_gelu"):
            quick.add((name, tag))
    assert {("roberta-ViT-B-32", "laion2b_s12b_b32k"), ("RN50", "openai")} < quick
    assert ("ViT-B-32", "laion2b_s34b_b79k") not in quick


def test_open_clip_needs_weights():
    with pytest.raises(ValidationError, match="needs `weights`"):
        Backbone(library="open_clip", model="RN50")


def test_weights_that_cannot_be_downloaded(backbones, tmp_path, monkeypatch):
    monkeypatch.setenv("NEWKIND_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    for entry in backbones.values():
        with pytest.raises(NewkindError, match=r"could not be downloaded.*local-dir:"):
            _ = Embedder(entry, EXACT).record


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_asking_for_an_absent_gpu(backbones):
    with pytest.raises(NewkindError, match="No CUDA device"):
        _ = Embedder(backbones["resnet"], Extraction(device="cuda")).record


def test_names_find_their_photos(backbones, photos, embed, monkeypatch):
    record = Embedder(backbones["clip"], EXACT).record
    names = embed_names(record, ["chinese_temple", "orange-flower"])
    scores = embed(backbones["clip"], photos[:2]) @ (names.T / np.linalg.norm(names, axis=1))
    assert scores.argmax(axis=1).tolist() == [0, 1]
    monkeypatch.setattr("newkind.backbones.text._encode", None)
    np.testing.assert_array_equal(embed_names(record, ["orange flower"]), names[1:])
    assert embed_names(Embedder(backbones["resnet"], EXACT).record, ["cat"]) is None


def test_larger_models_are_expected_to_be_slower(backbones):
    large = Backbone(library="open_clip", model="ViT-L-14", weights="openai")
    rates = [expected_rate(entry, EXACT) for entry in (large, *backbones.values())]
    assert 0 < rates[0] < rates[1] < rates[2]
