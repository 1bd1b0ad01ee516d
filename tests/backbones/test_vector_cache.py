import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pytest

from newkind.backbones import Embedder, provenance
from newkind.backbones.cache import VectorCache
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone, Extraction

FAST = Extraction(device="cpu")
SMALL_RESNET = Backbone(library="timm", model="resnet18.tv_in1k", size=64)
SCRIPT = """
import socket, sys
from newkind.backbones import Embedder, Request
from newkind.params.extraction import Backbone, Extraction
socket.socket.connect = None
backbone, precision, digest, path, count = sys.argv[1:]
extraction = Extraction(precision=precision, device="cpu", workers=1)
embedder = Embedder(Backbone.model_validate_json(backbone), extraction)
for block in embedder.embed([Request(digest, path, crop) for crop in range(int(count))]):
    print("block", flush=True)
assert embedder.record and not {"torch", "timm", "open_clip", "huggingface_hub"} & set(sys.modules)
print(embedder.computed)
"""


def start(photo, count, precision="fast"):
    arguments = [SMALL_RESNET.model_dump_json(), precision, photo.digest, photo.path, str(count)]
    command = [sys.executable, "-c", SCRIPT, *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def computed_by(process):
    output, _ = process.communicate()
    assert process.returncode == 0
    return int(output.split()[-1])


def crops(photo, count):
    return [photo._replace(crop=crop) for crop in range(count)]


def test_only_new_content_is_embedded_and_no_other_file_is_read(photos, embed):
    first = embed(SMALL_RESNET, photos[:4])
    for photo in photos[:4]:
        photo.path.unlink()
    embedder = Embedder(SMALL_RESNET, FAST)
    requests = [photos[5], *photos[:4], photos[5]]
    assert embedder.missing(requests) == 1
    (block,) = embedder.embed(requests)
    assert (embedder.computed, embedder.missing(requests), block.dtype) == (1, 0, np.float32)
    np.testing.assert_array_equal(block[1:], [*first, block[0]])
    assert list(embedder.embed([])) == []


def test_precisions_and_recipes_do_not_share_vectors(photos, embed):
    embed(SMALL_RESNET, photos)
    padded = SMALL_RESNET.model_copy(update={"pad": True})
    exact = Extraction(precision="exact", device="cpu")
    for embedder in (Embedder(SMALL_RESNET, exact), Embedder(padded, exact)):
        list(embedder.embed(photos))
        assert embedder.computed == len(photos)


def test_counting_loads_nothing(photos, monkeypatch):
    monkeypatch.setattr("newkind.backbones.loading.network.load", None)
    assert Embedder(Backbone(library="timm", model="resnet34"), FAST).missing(photos * 2) == 6


def test_a_changed_or_lost_file_is_refused(photos, embed):
    photos[0].path.write_bytes(photos[1].path.read_bytes())
    with pytest.raises(NewkindError, match=r"photo 0\.jpg has changed"):
        embed(SMALL_RESNET, photos)
    photos[0].path.unlink()
    with pytest.raises(NewkindError, match=r"photo 0\.jpg cannot be read"):
        embed(SMALL_RESNET, photos)


def test_warm_runs_need_neither_torch_nor_the_network(photos, embed):
    embed(SMALL_RESNET, photos[:1])
    assert computed_by(start(photos[0], 3)) == 2
    embed(SMALL_RESNET, photos[:1], precision="exact")
    assert computed_by(start(photos[0], 1, "exact")) == 0


def test_a_killed_run_resumes_and_concurrent_runs_agree(photos, embed, cache):
    expected = embed(SMALL_RESNET, crops(photos[0], 400))
    next((cache / "vectors").iterdir()).unlink()
    with start(photos[0], 100_000) as victim:
        assert victim.stdout.readline() == "block\n"
        victim.kill()
    rivals = [start(photos[0], 400) for _ in range(2)]
    assert all(computed_by(rival) <= 400 - 256 for rival in rivals)
    np.testing.assert_array_equal(embed(SMALL_RESNET, crops(photos[0], 400)), expected)


def test_a_full_disk_is_explained_and_loses_nothing(monkeypatch):
    vectors, connect = VectorCache("test"), sqlite3.connect
    vectors.put(["kept"], np.ones((1, 512)))

    def on_a_small_disk(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA max_page_count = 4")
        return db

    monkeypatch.setattr(sqlite3, "connect", on_a_small_disk)
    keys = [str(number) for number in range(200)]
    with pytest.raises(NewkindError, match=r"disk is full.*NEWKIND_CACHE"):
        vectors.put(keys, np.ones((200, 512)))
    assert vectors.absent(["kept", *keys]) == keys


def test_a_damaged_file_is_named(cache):
    VectorCache("test").put(["a"], np.ones((1, 4)))
    (cache / "vectors/test.sqlite").write_bytes(b"damaged" * 100)
    with pytest.raises(NewkindError, match=r"test\.sqlite.*delete it"):
        VectorCache("test").absent(["a"])


def test_a_damaged_vector_is_computed_again(photos, embed, cache):
    expected = embed(SMALL_RESNET, photos)
    (file,) = (cache / "vectors").iterdir()
    sound = expected[2].tobytes()
    file.write_bytes(file.read_bytes().replace(sound, sound[:99] + b"\x7f" + sound[100:]))
    for computed in (1, 0):
        embedder = Embedder(SMALL_RESNET, FAST)
        np.testing.assert_array_equal(next(embedder.embed(photos)), expected)
        assert embedder.computed == computed


def test_changed_code_or_libraries_retire_the_vectors(photos, tmp_path, monkeypatch):
    def computed():
        embedder = Embedder(SMALL_RESNET, Extraction(precision="exact", device="cpu"))
        monkeypatch.setattr("newkind.backbones.embedder.software", provenance.software.__wrapped__)
        list(embedder.embed(photos[:1]))
        return embedder.computed

    copy = shutil.copytree(provenance._PACKAGE, tmp_path / "newkind")
    monkeypatch.setattr(provenance, "_PACKAGE", copy)
    assert (computed(), computed()) == (1, 0)
    for name in ("storage/colour.py", "backbones/preprocessing.py", "backbones/onnx/new.py"):
        (copy / name).write_text("changed = True")
        assert computed() == 1
    monkeypatch.setattr(provenance, "version", lambda library: "99")
    assert computed() == 1


def test_every_module_that_decodes_counts_as_the_extractors_code():
    code = "import sys, newkind.storage.images; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    used = {name.split(".", 1)[1] for name in modules if name.startswith("newkind.storage.")}
    assert {f"{name.replace('.', '/')}.py" for name in used} == set(provenance._DECODERS)
