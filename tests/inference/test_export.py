import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import PIL
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper
from PIL import Image
from sklearn.datasets import load_sample_image

import newkind
from newkind.backbones.onnx.graph import Graph
from newkind.backbones.preprocessing import Preprocessing
from newkind.errors import NewkindError
from newkind.inference.arithmetic import add_classifier
from newkind.inference.export import export_onnx
from newkind.inference.resizing import resized
from newkind.numerics.device import CPU
from newkind.params.extraction import Backbone
from newkind.project.setup.template import TEMPLATE
from newkind.storage.features import FeatureFile

ROOT = Path(__file__).parents[2]
PHOTO = Image.fromarray(load_sample_image("china.jpg"))


def session_of(model):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def check_arithmetic(model, views):
    graph = Graph()
    outputs = add_classifier(graph, model, {view: view for view in views})
    shapes = {view: [1, x.shape[1]] for view, x in views.items()}
    inputs = [helper.make_tensor_value_info(v, TensorProto.FLOAT, s) for v, s in shapes.items()]
    session = session_of(graph.model("test", inputs, outputs))
    rows = zip(*(x.astype(np.float32)[:, None] for x in views.values()), strict=True)
    answers = [session.run(None, dict(zip(views, row, strict=True))) for row in rows]
    chances, scores, flags = map(np.array, zip(*answers, strict=True))
    verdict = model.assess(views)
    np.testing.assert_allclose(chances, model.predict_proba(views), atol=2e-3)
    np.testing.assert_allclose(scores, verdict.unknown_score, rtol=1e-3, atol=1e-3 * scores.std())
    np.testing.assert_array_equal(flags, verdict.unknown)


@pytest.mark.parametrize("name", ["adaptive", "kppca", "few"])
def test_released_snapshots_keep_their_answers(name):
    folder = ROOT / "tests/released"
    views = {v: FeatureFile(folder / f"{v}.h5").features[()] for v in ("shape", "colour")}
    check_arithmetic(newkind.IncrementalClassifier.load(folder / f"{name}.h5"), views)


@pytest.mark.parametrize("method", ["adaptive", "kppca"])
@pytest.mark.parametrize(("classes", "shots", "pool"), [(1, 1, 0), (3, 1, 0), (4, 20, 40)])
def test_the_graph_computes_what_the_classifier_does(method, classes, shots, pool):
    rng = np.random.default_rng(0)
    means = rng.standard_normal((classes + 2, 70))

    def draw(y):
        x = means[y] + rng.standard_normal((len(y), 70))
        return {"wide": x[:, :64], "counts": np.exp(x[:, 64:])}

    labelled, pooled = np.repeat(range(classes), shots), np.repeat(range(classes + 2), pool)
    model = newkind.IncrementalClassifier(method=method)
    model.fit(draw(np.append(labelled, pooled)), np.append(labelled, np.full_like(pooled, -1)))
    check_arithmetic(model, draw(np.repeat(range(classes + 2), 10)))


@given(
    st.sampled_from(["crop", "pad", "squash"]),
    st.sampled_from(["bicubic", "bilinear"]),
    st.sampled_from([(32, 32), (37, 37), (48, 36)]),
    st.tuples(st.integers(1, 400), st.integers(1, 400)) | st.just((9000, 2)),
    st.sampled_from([{}, {"bottom": 0.07, "left": 0.29}, {"top": 0.4, "right": 0.1}]),
)
def test_the_graph_resizes_as_pillow_does(fit, interpolation, resize, size, trim):
    colours = {"fill": (9, 99, 199), "mean": (0, 0, 0), "std": (1, 1, 1)}
    kept = resize if fit == "pad" else (32, 30)
    recipe = Preprocessing(
        size=kept, resize=resize, fit=fit, interpolation=interpolation, trim=trim, **colours
    )
    graph, image = Graph(), PHOTO.resize(size)
    graph.name(resized(graph, "image", recipe), "pixels")
    ends = (
        [helper.make_tensor_value_info(n, TensorProto.UINT8, None)] for n in ("image", "pixels")
    )
    ((pixels,),) = session_of(graph.model("test", *ends)).run(None, {"image": np.asarray(image)})
    error = np.abs(pixels.astype(int) - recipe.pixels(image))
    is_square = size[0] == size[1] and not trim
    assert error.max() == 0 or (not is_square and error.mean() < 0.5)  # down, then across


def bare_python(folder):
    """A command for a Python that has onnxruntime, numpy and Pillow, and nothing else."""
    folder.mkdir()
    for name in ("onnxruntime", "numpy", "numpy.libs", "PIL", "pillow.libs"):
        (folder / name).symlink_to(Path(PIL.__file__).parents[1] / name)
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-S"]


def test_the_manuals_examples_run_and_agree(command, snapshot, predictor, scans, capsys):
    page = (ROOT / "docs/deploying.md").read_text()
    sessions = "sessions: {week3: {after: init, data: week3, labels: week3}}"
    template = (TEMPLATE / "params.yaml").read_text()
    Path("params.yaml").write_text(re.sub("(?m)^sessions:.*", sessions, template))
    shutil.copytree(scans / "new", "photos")
    PHOTO.save("photo.jpg")
    Path("models").mkdir()
    shutil.copy(snapshot, "models/week3.h5")
    for line in re.findall(r"(?m)^newkind ([^#\n]*)", page):
        assert command(*line.split()).out
    assert len(list(Path("sorted").glob("*/*"))) == 20

    in_python, with_onnx = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(in_python, {})
    assert "\nunknown " in capsys.readouterr().out

    table = predictor.predict(["photos", "photo.jpg"])
    program = [*bare_python(Path("site")), "-c", with_onnx, *table.path]
    lines = subprocess.check_output(program, text=True).splitlines()
    _, guesses, confidences, flags = np.array([line.split("\t") for line in lines]).T
    assert list(guesses) == list(table.best_guess)
    np.testing.assert_allclose(confidences.astype(float), table.confidence, atol=1e-3)
    assert list(flags == "True") == list(table.unknown) and flags[-1] == "True"
    assert len(with_onnx.replace("\n\n", "\n").splitlines()) == 10


def test_a_released_snapshot_exports_in_standard_operators(command, released_snapshot, scans):
    command("export", "--model", released_snapshot, "--out", "a.onnx", "--precision", "exact")
    onnx.checker.check_model(model := onnx.load("a.onnx"), full_check=True)
    assert [opset.domain for opset in model.opset_import] == [""]
    metadata = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert (metadata["classes"], metadata["method"]) == (["0", "1", "2"], "kppca")
    assert metadata["backbones"]["small"]["arithmetic"] == "fp32" and metadata["scores"] is None
    table = newkind.load(released_snapshot, precision="exact").predict(scans / "new")
    session = session_of(model)
    images = (np.asarray(Image.open(path).convert("RGB")) for path in table.path)
    chances, scores, _ = zip(*(session.run(None, {"image": x}) for x in images), strict=True)
    np.testing.assert_allclose(np.max(chances, axis=1), table.confidence, atol=1e-3)
    np.testing.assert_allclose(scores, table.unknown_score, rtol=1e-3)


@pytest.fixture
def own_backbone(learn, tmp_path):
    import timm
    import torch

    torch.save(timm.create_model("test_resnet").state_dict(), tmp_path / "secret.pth")
    entry = Backbone(library="timm", model="test_resnet", weights=f"{tmp_path}/secret.pth", size=32)
    return learn({"own": entry}, precision="exact")


def test_the_file_holds_no_path_and_no_training_vector(own_backbone, scans, tmp_path):
    predictor = newkind.load(own_backbone)
    export_onnx(predictor.classifier, tmp_path / "a.onnx")
    content = (tmp_path / "a.onnx").read_bytes()
    for text in ("secret", tmp_path.name, scans.name, ".png", "site-packages", str(ROOT)):
        assert text.encode() not in content
    views = predictor.embed(scans / "train")
    for rows in (views["own"], predictor.classifier.state_.space.transform_all(views, CPU)):
        assert not any(row.astype(np.float32).tobytes() in content for row in rows)


def test_a_backbone_that_onnx_cannot_express_is_named(own_backbone, tmp_path, monkeypatch):
    import torch

    monkeypatch.setattr(
        "timm.models.resnet.ResNet.forward", lambda _, x: torch.cummax(x, 2)[0][:, 0, 0]
    )
    with pytest.raises(NewkindError, match=r"'own' \(test_resnet\) cannot be exported.*cummax"):
        export_onnx(newkind.IncrementalClassifier.load(own_backbone), tmp_path / "a.onnx")
    assert not (tmp_path / "a.onnx").exists()
