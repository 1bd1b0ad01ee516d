"""Add one session to its parent's snapshot."""

from typing import Any

import numpy as np
import pandas as pd

from newkind.backbones import checksum, embed_names
from newkind.datasets.readers.tables import check_same_columns
from newkind.errors import NewkindError
from newkind.params.schema import Params
from newkind.params.sessions import INIT
from newkind.project.classifier import load_classifier, new_classifier
from newkind.storage import layout
from newkind.storage.manifests import LABELLED, POOL, read_manifest
from newkind.storage.selection import FeatureStore


def run(params: Params, name: str) -> None:
    session = params.session(name)
    refit = [str(label) for label in session.refit]
    store = FeatureStore(params.through(name), params.views)
    model = new_classifier(params)
    samples = read_manifest(layout.labels(name))
    if session.after != INIT:
        model = load_classifier(params, session.after).set_params(**model.get_params())
        _check_same_space(model.metadata_["views"], store.records, name)
    if session.is_accepted:
        refit = sorted(set(samples.label) & set(model.classes_))
    if refit:
        ledger = read_manifest(layout.ledger(name))
        earlier = ledger[(ledger.role == LABELLED) & ledger.label.isin(refit)]
        pool = ledger[(ledger.role == POOL) & ~ledger.id.isin(samples.id)]
        parts = [samples, earlier, _claimed(model, *store.select(pool), refit)]
        samples = pd.concat(parts)[samples.columns].drop_duplicates("id", keep="last")
    rows, views = store.select(samples, crops=True)
    extras: dict[str, Any] = {"groups": rows.id.to_numpy(), "refit": refit}
    if params.learn.class_names:
        extras["name_features"] = _name_features(store.records, sorted(set(rows.label) - {""}))
    model.add_session(views, rows.label.to_numpy(), **extras)
    model.metadata_ = {
        "session": name,
        "parent": {"session": session.after, "sha256": checksum([layout.snapshot(session.after)])},
        # Changes this file with any label, so that a later session that refits runs again.
        "labels_sha256": checksum([layout.labels(name)]),
        "views": store.records,
    }
    model.save(layout.snapshot(name))

    print(f"{name}: {len(model.classes_)} classes")
    for label, count in model.unused_labels_.items():
        print(f"  {count} labels of the frozen class {label!r} went unused; list it under `refit`")


def _claimed(model: Any, pool: pd.DataFrame, views: Any, classes: list[str]) -> pd.DataFrame:
    """The earlier unlabelled rows that these classes hold, which a refit must not forget."""
    verdict = model.assess(views)
    pool = pool.assign(label=np.asarray(model.classes_, object)[verdict.best])
    return pool[pool.label.isin(classes) & ~verdict.unknown]


def _check_same_space(learnt: dict[str, Any], records: dict[str, Any], session: str) -> None:
    for view, record in records.items():
        earlier = learnt.get(view, {}).get("backbone")
        if record["backbone"]["library"] == "table":
            check_same_columns(learnt.get(view, record), record, view, session)
        if earlier != record["backbone"]:
            raise NewkindError(
                f"The view {view!r} of session {session!r} was made by {record['backbone']}, but "
                f"the earlier sessions' by {earlier}. Use one backbone throughout, and extract "
                "again with `dvc repro --force`."
            )


def _name_features(records: dict[str, Any], classes: list[str]) -> dict[str, Any]:
    features = {}
    for view, record in records.items():
        if classes and record["backbone"]["library"] != "table":
            vectors = embed_names(record, classes)
            if vectors is not None:
                features[view] = dict(zip(classes, vectors, strict=True))
    return features
