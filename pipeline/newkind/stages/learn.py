"""Add one session to its parent's snapshot."""

import hashlib
from pathlib import Path
from typing import Any

import pandas as pd

from newkind.errors import NewkindError
from newkind.params.schema import Params
from newkind.params.sessions import INIT
from newkind.stages.estimators import load_classifier, new_classifier
from newkind.storage import layout
from newkind.storage.manifests import read_manifest
from newkind.storage.selection import FeatureStore


def run(params: Params, name: str) -> None:
    session = params.session(name)
    refit = [str(label) for label in session.refit]
    samples = read_manifest(layout.labels(name))
    if refit:  # a refitted class learns from its labels of every session
        ledger = read_manifest(layout.ledger(name))
        earlier = ledger[ledger.label.isin(refit)][samples.columns]
        samples = pd.concat([samples, earlier]).drop_duplicates("id", keep="last")
    store = FeatureStore(params.through(name) if refit else [name], params.views)
    rows, views = store.select(samples, crops=True)

    model = new_classifier(params)
    if session.after != INIT:
        model = load_classifier(params, session.after).set_params(**model.get_params())
        _check_same_space(model.metadata_["views"], store.records, name)
    extras: dict[str, Any] = {"groups": rows.id.to_numpy(), "refit": refit}
    if params.learn.class_names:
        extras["name_features"] = _name_features(store.records, sorted(set(rows.label) - {""}))
    model.add_session(views, rows.label.to_numpy(), **extras)
    model.metadata_ = {
        "session": name,
        "parent": {"session": session.after, "sha256": _digest(layout.snapshot(session.after))},
        "labels_sha256": _digest(layout.labels(name)),
        "views": store.records,
    }
    model.save(layout.snapshot(name))

    print(f"{name}: {len(model.classes_)} classes")
    for label, count in model.unused_labels_.items():
        print(f"  {count} labels of the frozen class {label!r} went unused; list it under `refit`")


def _check_same_space(learnt: dict[str, Any], records: dict[str, Any], session: str) -> None:
    for view, record in records.items():
        earlier = learnt.get(view, {}).get("backbone")
        if earlier != record["backbone"]:
            raise NewkindError(
                f"The view {view!r} of session {session!r} was made by {record['backbone']}, but "
                f"the earlier sessions' by {earlier}. Use one backbone throughout, and extract "
                "again with `dvc repro --force`."
            )


def _name_features(records: dict[str, Any], classes: list[str]) -> dict[str, Any]:
    from newkind.backbones import embed_names

    features = {}
    for view, record in records.items():
        if classes and record["backbone"]["library"] != "table":
            vectors = embed_names(record, classes)
            if vectors is not None:
                features[view] = dict(zip(classes, vectors, strict=True))
    return features


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
