"""The whole classifier as one ONNX graph: resizing, backbones, classes and the unknown flag."""

import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import onnx
from onnx import TensorProto, helper

from newkind.backbones import Embedder
from newkind.backbones.embedder import by_pass
from newkind.backbones.inner import CELLS
from newkind.backbones.onnx.graph import LARGEST_MODEL, Graph
from newkind.errors import NewkindError
from newkind.inference.arithmetic import add_classifier
from newkind.inference.resizing import resized
from newkind.inference.views import chosen_options, embedders
from newkind.learning import IncrementalClassifier
from newkind.params.extraction import FOLDER, Backbone
from newkind.storage.atomic import replacing

DESCRIPTION = (
    "An image classifier made by newkind. `image` is one upright RGB picture, (height, width, 3) "
    "uint8, of any size. `probabilities` follows the metadata's `classes`, given that the image is "
    "of one of them. `unknown` is true where `unknown_score` passes `unknown_threshold`, which was "
    "set so that the share `keep` of held-out images of these classes would stay below it."
)


def export_onnx(
    classifier: Any,
    out: Path,
    *,
    precision: str | None = None,
    folders: Sequence[Path] = (),
    scores: Mapping[str, Any] | None = None,
) -> None:
    """Write a classifier that was learnt from images as one file for ONNX Runtime.

    Parameters
    ----------
    precision : "fast" keeps the backbones as they run on a CPU, mostly in 8 bits. "exact" has them
        in fp32 and standard operators. By default, as the classifier was learnt.
    folders : where the paths of local weights may start.
    scores : the classifier's measured figures, for the metadata.
    """
    if not isinstance(classifier, IncrementalClassifier):
        raise NewkindError(
            f"{type(classifier).__name__} has no ONNX form. Export adaptive or kppca, or predict "
            "with `newkind predict`."
        )
    backbones = embedders(classifier, chosen_options(device="cpu", precision=precision), folders)
    graph, names, vectors, size = Graph(), list(backbones), dict.fromkeys(backbones, ""), 0
    for group in by_pass(backbones.values()):
        view, embedder = names[min(group)], group[min(group)]
        try:
            pixels, network = resized(graph, "image", embedder.preprocessing), embedder.onnx_model()
            if (size := size + len(network)) >= LARGEST_MODEL:
                raise ValueError("the backbones pass the 2 GB that one ONNX file can hold")
            outputs = graph.include(network, pixels)
        except (NewkindError, MemoryError):
            raise
        except Exception as error:  # PyTorch's exporter and ONNX Runtime have many types.
            cause = " ".join(str(error).split())[:300]
            raise NewkindError(
                f"The backbone {view!r} ({embedder.backbone.model}) cannot be exported: {cause}. "
                "Learn with another under `views`, or predict with newkind.load."
            ) from error
        vectors |= {names[n]: _view(graph, outputs, one.backbone) for n, one in group.items()}

    inputs = [helper.make_tensor_value_info("image", TensorProto.UINT8, ["height", "width", 3])]
    model = graph.model("classifier", inputs, add_classifier(graph, classifier, vectors))
    model.producer_name, model.producer_version = "newkind", version("newkind")
    model.doc_string = DESCRIPTION
    metadata = _metadata(classifier, backbones) | {"scores": scores or None}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    with replacing(out) as scratch:
        onnx.save(model, scratch, format="protobuf")


def _view(graph: Graph, outputs: list[str], backbone: Backbone) -> str:
    """`newkind.backbones.inner.view_of` as ONNX operators."""
    if not backbone.layers:
        return outputs[0]
    cells = list(range(*CELLS[backbone.grid]))
    layers = (graph("Gather", outputs[n], cells, axis=1) for n in backbone.layers)
    return graph("Concat", *(graph("Flatten", layer) for layer in layers), axis=1)


def _metadata(classifier: IncrementalClassifier, backbones: dict[str, Embedder]) -> dict[str, Any]:
    """What the file is. It leaves the project, so it names no file or folder."""
    views = {}
    for view, embedder in backbones.items():
        record, entry = embedder.record, embedder.backbone
        views[view] = {
            "library": entry.library,
            "model": "local" if entry.model.startswith(FOLDER) else entry.model,
            "weights_sha256": record["backbone"]["sha256"],
            "arithmetic": record["run"]["arithmetic"],
        }
    return {
        "classes": classifier.classes_.tolist(),
        "guessed_from_name": classifier.metadata_.get("guessed", []),
        "session": classifier.metadata_.get("session"),
        "method": classifier.method,
        "backbones": views,
        "keep": classifier.keep,
        "unknown_threshold": classifier.threshold_,
    }
