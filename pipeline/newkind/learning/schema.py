"""The names of a snapshot's arrays, and the migration of version 1. docs/formats.md lists them."""

from typing import Any

import numpy as np

from newkind.learning.calibration import Calibration
from newkind.learning.memory import Memory
from newkind.learning.novelty import Background, threshold
from newkind.learning.ppca import PPCAs
from newkind.learning.space import Space
from newkind.learning.state import State
from newkind.numerics.scaling import Scaler
from newkind.numerics.whitening import Whitener

Arrays = dict[str, np.ndarray]

# For each kind of record, the stored name of each of its fields.
SCHEMA: dict[Any, dict[str, str]] = {
    Scaler: {"centre": "centre", "scale": "scale", "rooted": "square_root"},
    Whitener: {
        "left": "whitener_left",
        "right": "whitener_right",
        "radius": "radius",
        "radius_gain": "radius_gain",
    },
    PPCAs: {"means": "means", "loadings": "loadings", "noise": "noise", "offsets": "offsets"},
    Calibration: {"levels": "levels", "scores": "held_out_scores", "losses": "temperature_losses"},
    Background: {"slopes": "slopes", "frozen": "frozen"},
    Memory: {
        "keys": "ids",
        "groups": "groups",
        "sessions": "sessions",
        "codes": "labels",
        "rejected_keys": "rejected_ids",
        "rejected_codes": "rejected_classes",
    },
}


def to_arrays(state: State, memory: Memory, names: tuple[np.ndarray, ...]) -> Arrays:
    space, background = state.space, state.background
    arrays = {"view_weights": space.weights, "spread": np.asarray(state.spread)}
    arrays |= _stored("classes", state.models, state.calibration) | _stored("memory", memory)
    arrays |= _stored("background", background.models, background)
    for v, scaler in enumerate(space.scalers):
        arrays |= _stored(f"view{v}", scaler, *space.whiteners[v : v + 1])
        arrays[f"view{v}.class_names"] = names[v]
    return arrays | {f"view{v}.memory": x for v, x in enumerate(memory.views.values())}


def from_arrays(arrays: Arrays, views: list[str]) -> tuple[State, Memory, tuple[np.ndarray, ...]]:
    def read(kind: Any, prefix: str, **others: Any) -> Any:
        values = {field: arrays[f"{prefix}.{name}"] for field, name in SCHEMA[kind].items()}
        return kind(**{field: x if x.ndim else x.item() for field, x in values.items()}, **others)

    prefixes = [f"view{v}" for v in range(len(views))]
    space = Space(
        tuple(read(Scaler, prefix) for prefix in prefixes),
        tuple(read(Whitener, prefix) for prefix in prefixes if "view0.radius" in arrays),
        arrays["view_weights"],
    )
    background = read(Background, "background", models=read(PPCAs, "background"))
    classes = read(PPCAs, "classes"), read(Calibration, "classes")
    pairs = zip(views, prefixes, strict=True) if "view0.memory" in arrays else ()
    return (
        State(space, *classes, background, float(arrays["spread"])),
        read(Memory, "memory", views={view: arrays[f"{p}.memory"] for view, p in pairs}),
        tuple(arrays[f"{prefix}.class_names"] for prefix in prefixes),
    )


def _stored(prefix: str, *records: Any) -> Arrays:
    return {
        f"{prefix}.{name}": np.asarray(getattr(record, field))
        for record in records
        for field, name in SCHEMA[type(record)].items()
    }


STEEP = np.float32(1000)  # a slope at which any gain of the background flags a row
VERSION_1_CALIBRATION = ("levels", "scores", "losses")
VERSION_1_VIEW = {
    "columns.{}.centre": "centre",
    "columns.{}.scale": "scale",
    "columns.{}.rooted": "square_root",
    "spheres.{}.left": "whitener_left",
    "spheres.{}.right": "whitener_right",
    "spheres.{}.radius": "radius",
    "spheres.{}.radius_gain": "radius_gain",
}


def upgraded(header: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """A snapshot of any version in today's form."""
    if "model.spread" not in arrays:
        return header, arrays
    old = {name.removeprefix("model."): array for name, array in arrays.items()}
    order = np.argsort(header["classes"])  # they were in the order learnt
    new = {"view_weights": old["space.weights"], "spread": old["spread"]}
    for name in "means", "loadings", "noise", "offsets":
        new[f"classes.{name}"] = old[f"bank.{name}"][order]
        new[f"background.{name}"] = old[f"strays.bank.{name}"]
    for v in range(len(header["views"])):
        for key, name in VERSION_1_VIEW.items():
            if (key := f"space.{key.format(v)}") in old:
                new[f"view{v}.{name}"] = old[key]
        # Only the sum of the names was kept, and frozen classes' names count only through it.
        total = old["vocabulary.sums"][v, : len(new[f"view{v}.centre"])]
        new[f"view{v}.class_names"] = np.tile(total, (len(order), 1)).astype(np.float32)

    calibration = Calibration(*(old[f"calibration.{n}"][order] for n in VERSION_1_CALIBRATION))
    # Version 1 flagged every row that the background fitted better, by a margin set by `keep`.
    size = len(old["strays.counts"])
    usual, chosen = (threshold(calibration, size, k) for k in (0.95, header["params"]["keep"]))
    new["background.offsets"] += chosen - usual
    new |= {"background.slopes": np.full(size, STEEP), "background.frozen": np.ones(size, bool)}
    new |= _stored("classes", calibration) | _stored("memory", Memory.empty())
    return header | {"classes": sorted(header["classes"])}, new
