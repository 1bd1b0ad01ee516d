from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

import newkind
from newkind.backbones import Embedder, Request
from newkind.params.extraction import Backbone, Extraction, Frame
from newkind.params.file import load_params
from newkind.project.setup.template import TEMPLATE
from newkind.storage.images import identify_image

CLASSES = {0: "../zero", 1: "=1+1", 2: "zwei é"}
SMALL_RESNET = Backbone(library="timm", model="resnet18.tv_in1k", size=64)


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """train/ has 30 images each of the digits 0 to 2. new/ has 5 more of each, and 5 sevens."""
    folder, digits = tmp_path_factory.mktemp("scans"), load_digits()
    for digit in (*CLASSES, 7):
        for number, pixels in enumerate(digits.images[digits.target == digit][:35]):
            if number >= 30 or digit in CLASSES:
                path = folder / ("train" if number < 30 else "new") / str(digit) / f"{number}.png"
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray((pixels * 15).astype(np.uint8)).save(path)
    return folder


@pytest.fixture(scope="session")
def learn(scans, tmp_path_factory):
    """Writes a snapshot as the `learn` stage does."""
    paths = sorted(scans.glob("train/*/*.png"))
    requests = [Request(identify_image(path)[0], path) for path in paths]

    def learn(backbones=None, precision="fast", **params):
        extraction = Extraction(device="cpu", precision=precision)
        backbones = backbones or {"small": SMALL_RESNET}
        embedders = {view: Embedder(entry, extraction) for view, entry in backbones.items()}
        views = {view: np.concatenate(list(e.embed(requests))) for view, e in embedders.items()}
        model = newkind.IncrementalClassifier(**params)
        model.add_session(views, [CLASSES[int(path.parent.name)] for path in paths])
        model.metadata_ = {"session": "a", "views": {v: e.record for v, e in embedders.items()}}
        model.save(file := tmp_path_factory.mktemp("snapshot") / "a.h5")
        return file

    return learn


@pytest.fixture(scope="session")
def snapshot(learn):
    """With a new project's views, and a banner's worth of trimming."""
    params = load_params(TEMPLATE / "params.yaml")
    params = params.model_copy(update={"frame": Frame(whole=True, trim={"bottom": 0.13})})
    return learn({view: params.backbone(view) for view in params.views})


@pytest.fixture(scope="session")
def small_snapshot(learn):
    return learn()


@pytest.fixture(scope="session")
def released_snapshot():
    return Path(__file__).parent / "files/version-1.h5"


@pytest.fixture(scope="session")
def predictor(snapshot):
    return newkind.load(snapshot, device="cpu")


@pytest.fixture(scope="session")
def small(small_snapshot):
    return newkind.load(small_snapshot, device="cpu")


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs `newkind ...` in an empty folder, and gives its standard output and error."""
    from newkind.cli.commands import app

    def command(*arguments):
        app(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return command
