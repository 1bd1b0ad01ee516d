"""Add one session to its parent's snapshot."""

from typing import Any

import numpy as np
import pandas as pd

from newkind.backbones import checksum
from newkind.datasets.decisions import rejected_classes
from newkind.datasets.name_features import name_features
from newkind.datasets.readers.tables import check_same_columns
from newkind.errors import NewkindError
from newkind.learning import accepted
from newkind.params.schema import Params
from newkind.params.sessions import INIT
from newkind.project.classifier import load_classifier, new_classifier
from newkind.storage import layout
from newkind.storage.manifests import LABELLED, POOL, read_manifest
from newkind.storage.selection import FeatureStore


def run(params: Params, name: str) -> None:
    session = params.session(name)
    store = FeatureStore(params.through(name), params.views)
    ledger = read_manifest(layout.ledger(name))
    samples = ledger[ledger.id.isin(read_manifest(layout.labels(name)).id)]
    model, refit = new_classifier(params), [str(label) for label in session.refit]
    remembers = getattr(model, "remembers", False)
    if session.after != INIT:
        model = load_classifier(params, session.after).set_params(**model.get_params())
        _check_same_space(model.metadata_["views"], store.records, name)
        if remembers:  # the snapshot names its rows, and the feature files hold their vectors
            rows, views = store.select(read_manifest(layout.ledger(session.after)))
            model.recall(views, rows.id)
        elif session.is_accepted:
            refit = sorted(set(samples.label) & set(model.classes_))
    if refit:
        labelled = ledger[(ledger.role == LABELLED) & ledger.label.isin(refit)]
        held = _held_by(refit, model, *store.select(ledger[ledger.role == POOL]))
        samples = pd.concat([samples, labelled, held]).drop_duplicates("id")

    rows, views = store.select(samples, crops=True)
    said = zip(ledger.id, ledger["not"], strict=True)
    extras: dict[str, Any] = {
        "ids": rows.id.to_numpy(),
        "groups": rows.group.where(rows.group != "", rows.id).to_numpy(),
        "rejected": [(id_, c) for id_, cell in said if cell for c in rejected_classes(cell)],
        "forget": ledger.id[~ledger.role.isin([LABELLED, POOL])],
        "refit": refit,
    }
    if params.learn.class_names:
        extras["name_features"] = name_features(store.records, rows.label)
    model.add_session(views, rows.label.to_numpy(), **accepted(model.add_session, extras))
    model.metadata_ = {
        "session": name,
        "parent": {"session": session.after, "sha256": checksum([layout.snapshot(session.after)])},
        # Changes this file with any label, so that a later session that refits runs again.
        "labels_sha256": checksum([layout.labels(name)]),
        "views": store.records,
    }
    model.save(layout.snapshot(name), **accepted(model.save, {"vectors": False}))

    print(f"{name}: {len(model.classes_)} classes")
    for label, count in model.unused_labels_.items():
        print(f"  {count} labels of the frozen class {label!r} went unused; list it under `refit`")


def _held_by(classes: list[str], model: Any, pool: pd.DataFrame, views: Any) -> pd.DataFrame:
    """The unlabelled rows that these classes hold, which a refit guesses about again."""
    verdict = model.assess(views)
    return pool[np.isin(model.classes_, classes)[verdict.best] & ~verdict.unknown]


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
