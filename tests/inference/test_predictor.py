import doctest
import io
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

import newkind
from newkind.backbones import Embedder, Request
from newkind.errors import NewkindError
from newkind.params.extraction import Backbone, Extraction
from newkind.storage.images import identify_image

COLUMNS = ["path", "label", "best_guess", "confidence", "unknown", "unknown_score"]


def test_a_folder_gets_its_classes_and_its_unknowns(predictor, scans):
    table = predictor.predict(scans / "new")
    assert list(table.columns) == COLUMNS
    assert list(table.path) == [path.as_posix() for path in sorted(scans.glob("new/*/*"))]
    assert np.mean(table.best_guess[:15] == np.repeat(["../zero", "=1+1", "zwei é"], 5)) > 0.9
    assert table.unknown_score[15:].mean() > table.unknown_score[:15].mean()
    assert list(table.unknown) == list(table.unknown_score > predictor.classifier.threshold_)
    assert list(table.label) == list(table.best_guess.mask(table.unknown, ""))
    (photo,) = predictor.predict(load_sample_image("china.jpg")).itertuples()
    assert (photo.unknown, photo.label) == (True, "") and photo.best_guess in predictor.classes


def test_the_views_are_the_pipelines_alone_or_in_a_batch(predictor, scans, tmp_path):
    photo = Image.fromarray(load_sample_image("china.jpg"))
    photo.resize((2000, 1400)).save(tmp_path / "large.jpg")
    paths = [tmp_path / "large.jpg", *sorted(scans.glob("train/0/*"))[:4]]
    together, alone = predictor.embed(paths), predictor.embed(paths[0])
    for view, record in predictor.classifier.metadata_["views"].items():
        embedder = Embedder.from_record(record, Extraction(device="cpu"))
        expected = next(embedder.embed(Request(identify_image(path)[0], path) for path in paths))
        np.testing.assert_allclose(together[view], expected, atol=1e-5)
        np.testing.assert_allclose(alone[view], expected[:1], atol=1e-5)


def test_every_form_of_an_image_gives_the_same_vector(small, tmp_path):
    import torch

    pixels = load_sample_image("flower.jpg")[:90, :120].copy()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(pixels)).save(path := tmp_path / "a.png", exif=exif)
    opened = Image.open(path)
    forms = [path, str(path), tmp_path, path.read_bytes(), io.BytesIO(path.read_bytes()), opened]
    forms += [pixels, pixels / 255, pixels.astype(np.uint16) * 257, pixels.astype(int)]
    forms += [np.asarray(Image.fromarray(pixels).convert("RGBA")), torch.from_numpy(pixels)]
    expected = small.embed(path)["small"]
    for form in [*forms, pixels[None], pd.Series([str(path)]), iter([[pixels]])]:
        np.testing.assert_array_equal(small.embed(form)["small"], expected)
    assert opened.size == (90, 120)
    assert list(small.predict([path, pixels, path]).path) == [path.as_posix(), "", path.as_posix()]


def test_a_camera_may_reuse_its_buffer(small):
    frames = np.random.default_rng(0).integers(0, 255, (9, 16, 16), np.uint8)
    buffer = np.empty_like(frames[0])
    reused = (np.add(frame, 0, out=buffer) for frame in frames)
    np.testing.assert_array_equal(small.embed(reused)["small"], small.embed(list(frames))["small"])


def test_top_gives_the_runners_up(small, scans):
    table = small.predict(scans / "new", top=9)
    assert list(table.columns) == [*COLUMNS, "guess_2", "confidence_2", "guess_3", "confidence_3"]
    guesses = table[["best_guess", "guess_2", "guess_3"]].to_numpy()
    assert all(sorted(row) == sorted(small.classes) for row in guesses)
    chances = small.classifier.predict_proba(small.embed(scans / "new"))
    found = table[["confidence", "confidence_2", "confidence_3"]]
    np.testing.assert_allclose(found, np.sort(chances)[:, ::-1], atol=1e-5)


def test_no_images_give_an_empty_table(small):
    assert list(small.predict([]).columns) == COLUMNS and small.predict([]).empty
    assert small.embed([])["small"].shape == (0, 512)


def test_a_broken_image_is_never_passed_over_in_silence(small, scans, tmp_path):
    folder = shutil.copytree(scans / "new/0", tmp_path / "in")
    (folder / "31.png").write_bytes(b"")
    with pytest.warns(UserWarning, match=r"31\.png: the file is empty"):
        table = small.predict(folder)
    pd.testing.assert_frame_equal(table, small.predict(table.path))
    with pytest.raises(NewkindError, match=r"31\.png: the file is empty"):
        small.predict(sorted(folder.iterdir()))
    skipped = {}
    assert len(small.predict([b"junk", folder / "30.png"], skip=skipped.__setitem__)) == 1
    assert skipped == {"image 0": "not an image in a supported format"}


@pytest.mark.parametrize(
    ("images", "top", "message"),
    [
        ("absent.jpg", 1, "absent.jpg: cannot be read"),
        (np.zeros((3, 32, 32)), 1, "channels last"),
        (np.zeros(512), 1, r"shape \(512,\)"),
        (None, 1, "NoneType is not an image"),
        (pd.DataFrame({"path": ["a.jpg"]}), 1, "DataFrame is not an image"),
        ([], 0, "top is 0"),
    ],
)
def test_what_is_no_image_is_refused(small, images, top, message):
    with pytest.raises(NewkindError, match=message):
        small.predict(images, top)


def test_what_cannot_predict_is_refused(small_snapshot, tmp_path):
    newkind.IncrementalClassifier().fit(np.eye(4), list("aabb")).save(tmp_path / "table.h5")
    with pytest.raises(NewkindError, match="not learnt from images"):
        newkind.load(tmp_path / "table.h5")
    with pytest.raises(NewkindError, match="Did you mean 'exact'"):
        newkind.load(small_snapshot, precision="exakt")


def test_threads_share_one_predictor_and_nothing_is_cached(small, scans):
    frames = [np.full((9, 9), n, np.uint8) for n in range(5)]
    jobs = [*sorted(scans.glob("new/*/*")), *sorted(scans.glob("new/*")), frames]
    expected = [small.predict(job, top=2) for job in jobs]
    with ThreadPoolExecutor(8) as pool:
        for found, table in zip(pool.map(small.predict, jobs, [2] * 25), expected, strict=True):
            pd.testing.assert_frame_equal(found, table)
    record = small.classifier.metadata_["views"]["small"]
    unseen = [Request(identify_image(path)[0], path) for path in scans.glob("new/*/*")]
    assert Embedder.from_record(record, Extraction(device="cpu")).missing(unseen) == len(unseen)


def test_an_endless_stream_is_read_only_a_little_ahead(small_snapshot):
    numbers = count()
    frames = (np.full((8, 8), number % 256, np.uint8) for number in numbers)
    first = next(newkind.load(small_snapshot, workers=2).stream(frames))
    assert len(first) < next(numbers) < len(first) + 20


def test_a_released_snapshot_predicts_without_torch_or_dvc(released_snapshot, small, scans):
    code = """
import socket, sys, newkind
socket.socket.connect = None
print(*newkind.load(sys.argv[1], device="cpu").predict(sys.argv[2]).best_guess, sep="")
assert not {"torch", "timm", "open_clip", "dvc", "huggingface_hub"} & set(sys.modules)
"""
    command = [sys.executable, "-c", code, released_snapshot, scans / "new"]
    assert subprocess.check_output(command, text=True).startswith("000001111122222")


def test_local_weights_are_found_from_the_snapshot(learn, scans, tmp_path, monkeypatch):
    import timm
    import torch

    for folder in ("weights", "models"):
        (tmp_path / folder).mkdir()
    torch.save(timm.create_model("test_resnet").state_dict(), tmp_path / "weights/own.pth")
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path)
        entry = Backbone(library="timm", model="test_resnet", weights="weights/own.pth", size=32)
        file = learn({"own": entry}, precision="exact")
    with pytest.raises(NewkindError, match=r"weights/own\.pth does not exist"):
        newkind.load(file)
    for place in ("models", "."):
        assert len(newkind.load(shutil.copy(file, tmp_path / place)).predict(scans / "new")) == 20


def test_answers_from_a_class_name_alone_are_marked(small_snapshot, scans):
    predictor = newkind.load(small_snapshot)
    predictor.classifier.metadata_["guessed"] = ["=1+1"]
    table = predictor.predict(scans / "new")
    assert list(table.guessed_from_name) == list(table.best_guess == "=1+1")


def test_the_examples_in_the_docstrings_run(small_snapshot, scans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    shutil.copy(small_snapshot, "models/week3.h5")
    shutil.copytree(scans / "new/7", "photos")
    Image.open("photos/30.png").save("photo.jpg")
    failed, tried = doctest.testmod(newkind.inference.predictor)
    assert tried
    assert not failed
