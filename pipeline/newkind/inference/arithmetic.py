"""The classifier's own code for one row, traced into an ONNX graph."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from newkind.backbones.onnx.graph import Graph
from newkind.inference.tracing import Traced
from newkind.learning import IncrementalClassifier, novelty
from newkind.learning.calibration import probabilities
from newkind.learning.ppca import Scorer

# A device on which arrays stay as they are, so that traced ones pass through.
_IN_PLACE: Any = SimpleNamespace(xp=np, put=lambda x: x, get=lambda x: x)


def add_classifier(
    graph: Graph, classifier: IncrementalClassifier, vectors: Mapping[str, str]
) -> list[ValueInfoProto]:
    """Add `assess` and `predict_proba` on each view's (1, d) vector, and give the outputs."""
    state = classifier.state_
    space, calibration, background = state.space, state.calibration, state.background
    views = [
        Traced(graph, vectors[view], np.ones((1, len(scaler.centre))))
        for view, scaler in zip(classifier.view_names_, space.scalers, strict=True)
    ]
    row = space.transform(views, _IN_PLACE)
    scores, others = (
        Scorer(models, _IN_PLACE)(row) for models in (state.models, background.models)
    )
    levels: Any = Traced.constant(graph, calibration.levels)
    slopes: Any = Traced.constant(graph, background.slopes)
    score = novelty.unknown_scores(scores, levels, others, slopes)[0]
    outputs = {
        "probabilities": probabilities(scores, calibration.temperature())[0],
        "unknown_score": score,
        "unknown": score > classifier.threshold_,
    }
    for name, value in outputs.items():
        graph.name(value.name, name)
    kinds = {name: TensorProto.BOOL if name == "unknown" else TensorProto.FLOAT for name in outputs}
    return [helper.make_tensor_value_info(n, kinds[n], x.shape) for n, x in outputs.items()]
