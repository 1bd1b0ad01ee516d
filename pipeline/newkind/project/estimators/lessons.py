"""Teaching the classifier one session: which rows it is shown, and what it starts from."""

from typing import Any

import numpy as np
import pandas as pd

from newkind.datasets.decisions import rejected_classes
from newkind.datasets.groups import sample_groups
from newkind.datasets.name_features import name_features
from newkind.datasets.readers.tables import check_same_columns
from newkind.errors import NewkindError
from newkind.learning import supported
from newkind.params.schema import Params
from newkind.project.estimators.classifier import load_classifier, new_classifier
from newkind.project.estimators.guesses import guess_labels
from newkind.storage import layout
from newkind.storage.features import FeatureFile
from newkind.storage.manifests import LABELLED, POOL, read_manifest
from newkind.storage.selection import FeatureStore


def learn_session(params: Params, name: str) -> Any:
    """Teach the parent's snapshot one more session, or learn all again where that is needed.

    Parameters
    ----------
    params : Params
        The project's parameters.
    name : str
        A session that has been indexed and embedded, and whose parent has been learnt.

    Returns
    -------
    The classifier, or None while there is no class to learn. Its `metadata_` has each view's
    record under "views" and, under "guessed", any classes that are known by their names alone.
    """
    session, ledger = params.session(name), read_manifest(layout.ledger(name))
    unlabelled = [c for c in params.learn.classes if c not in set(ledger.label)]
    usable = ledger[ledger.role.isin([LABELLED, POOL])]
    if usable.empty or not (unlabelled or (usable.role == LABELLED).any()):
        return None
    store = FeatureStore(params.through(name), params.views)
    _check_same_space(params, name, store.records)

    model, samples, refit = new_classifier(params), usable, list[str]()
    parent = load_classifier(params, session.after)
    # A guess is no part of history: it is made afresh each time, until a label replaces it.
    if parent and not unlabelled and not parent.metadata_.get("guessed"):
        before = read_manifest(layout.ledger(session.after))
        if continued := _continued(params, name, parent, store, before, usable):
            (samples, refit), model = continued, parent

    rows, views = store.select(samples, crops=not unlabelled)
    labels = rows.label.to_numpy()
    if unlabelled:
        names = name_features(store.records, [*labels, *unlabelled])
        labels = guess_labels(rows, views, names, unlabelled)
        if not any(labels):
            return None
    said = ledger.loc[ledger["not"] != "", ["id", "not"]].to_numpy()
    is_own = session.part is None and len(rows)  # a benchmark's order says nothing of bursts
    extras = {
        "ids": rows.id.to_numpy(),
        "groups": sample_groups(rows, views) if is_own else rows.id.to_numpy(),
        "rejected": [(id_, label) for id_, cell in said for label in rejected_classes(cell)],
        "forget": ledger.id[~ledger.id.isin(usable.id)],
        "refit": refit,
    }
    if params.learn.class_names:
        extras["name_features"] = name_features(store.records, labels)
    if len(rows):
        model.add_session(views, labels, **supported(model.add_session, extras))
    model.metadata_ = {"views": store.records}
    if guessed := sorted(set(unlabelled) & set(labels)):
        model.metadata_["guessed"] = guessed
    return model


def _continued(
    params: Params,
    name: str,
    model: Any,
    store: FeatureStore,
    before: pd.DataFrame,
    usable: pd.DataFrame,
) -> tuple[pd.DataFrame, list[str]] | None:
    """Ready the parent `model` for the session, and give its rows and the classes to refit.

    None means that all has to be learnt again.
    """
    session = params.sessions[name]
    model.set_params(**new_classifier(params).get_params())
    samples = usable[usable.id.isin(read_manifest(layout.labels(name)).id)]
    refit = set(map(str, session.refit))
    if getattr(model, "remembers", False):
        if samples.empty and before.role.isin([LABELLED, POOL]).sum() > len(usable):
            return None  # there is only something to forget
        # The snapshot names its rows, and the feature files hold their vectors.
        rows, views = store.select(before)
        model.recall(views, rows.id)
    elif not _labels(before) <= _labels(usable):
        return None  # the frozen space was fitted to a label that has since been corrected
    elif session.is_accepted or session.listed_only:  # a person's word thaws a frozen class
        refit |= set(model.classes_) & set(samples.label)
    if refit - set(usable.label):  # a class has lost its last label
        return None
    if refit:
        pool, views = store.select(usable[usable.role == POOL])
        verdict = model.assess(views)
        held = pool[np.isin(model.classes_, list(refit))[verdict.best] & ~verdict.unknown]
        samples = pd.concat([samples, usable[usable.label.isin(refit)], held]).drop_duplicates("id")
    return samples, sorted(refit)


def _labels(ledger: pd.DataFrame) -> set[tuple[str, str]]:
    return {(id_, label) for id_, label in zip(ledger.id, ledger.label, strict=True) if label}


def _check_same_space(params: Params, name: str, records: dict[str, Any]) -> None:
    """Refuse `records`, the latest of each view, unless the first session's are alike."""
    for view, record in records.items():
        files = (FeatureFile(layout.features(session, view)) for session in params.through(name))
        first = next(file.record for file in files if file.record)
        if record["backbone"]["library"] == "table":
            check_same_columns(first, record, view, name)
        if first["backbone"] != record["backbone"]:
            raise NewkindError(
                f"The view {view!r} of session {name!r} was made by {record['backbone']}, but "
                f"the earlier sessions' by {first['backbone']}. Use one backbone throughout, and "
                "extract again with `dvc repro --force`."
            )
