"""Trying the project's classifier on labelled images that it has not learnt from."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from newkind.arrays import read_rows
from newkind.datasets.groups import file_order, sample_groups
from newkind.evaluation import outcome_shares
from newkind.evaluation.cross_validation import ANSWERS, answers, cross_validate, take
from newkind.evaluation.suspects import find_suspects
from newkind.learning import supported
from newkind.params.schema import Params
from newkind.project.estimators.classifier import new_classifier
from newkind.storage import layout
from newkind.storage.manifests import LABELLED, TEST, empty_ledger, read_manifest
from newkind.storage.selection import FeatureStore

CROSS_VALIDATED = "cross-validation"  # beside TEST, as what judged a row


class Trial(NamedTuple):
    """What the classifier says of labelled images that it has not learnt from.

    Attributes
    ----------
    rows : DataFrame
        n rows of the ledger, with their true `label`, their `ANSWERS` and `judged_by`.
    views : dict of (n, d) arrays
        The vectors of those rows.
    twins : int
        The number of test images that were left out, as their burst is learnt from.
    suspects : DataFrame
        The ledger's rows whose labels are likely wrong, with the `likelier` class.
    learnt_groups : Series
        The group of each labelled image, by its id.
    """

    rows: pd.DataFrame
    views: dict[str, np.ndarray]
    twins: int
    suspects: pd.DataFrame
    learnt_groups: pd.Series

    @classmethod
    def empty(cls) -> "Trial":
        """The trial of a project that has no class yet."""
        rows = empty_ledger().assign(**dict.fromkeys([*ANSWERS, "judged_by"], ""))
        return cls(rows, {}, 0, pd.DataFrame(), pd.Series(dtype=object))

    def unseen_by(self, ledger: pd.DataFrame) -> pd.DataFrame:
        """The rows of an earlier ledger's classes, from groups in which it has no label."""
        labelled = ledger[ledger.role == LABELLED]
        seen = self.learnt_groups[self.learnt_groups.index.isin(labelled.id)]
        return self.rows[~self.rows.group.isin(seen) & self.rows.label.isin(labelled.label)]

    def answered_by(self, model: Any, rows: pd.DataFrame) -> pd.DataFrame:
        """Some of the `rows`, with another classifier's answers in place of their own."""
        said = answers(model, take(self.views, rows.index.to_numpy())).set_index(rows.index)
        return rows.assign(**said)


def outcomes(rows: pd.DataFrame) -> dict[str, float]:
    """The headline's shares for these rows of a trial, and the numbers of images and groups."""
    right = (rows.best_guess == rows.label).to_numpy()
    shares = outcome_shares(right, rows.unknown.to_numpy(), rows.group.to_numpy())
    return {**shares, "images": len(rows), "groups": rows.group.nunique()}


class _Candidate:
    """A fresh classifier of the project's kind, given only the keywords that it takes."""

    def __init__(self, params: Params) -> None:
        self._model = new_classifier(params)

    def add_session(self, views: Any, y: Any, **keywords: Any) -> None:
        self._model.add_session(views, y, **supported(self._model.add_session, keywords))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)


def try_classifier(params: Params, model: Any, store: FeatureStore, known: pd.DataFrame) -> Trial:
    """Judge each class by its test images or, if it has none, by cross-validation over groups.

    Parameters
    ----------
    params : Params
        Describes the classifiers that are fitted to the folds.
    model : classifier
        The last snapshot, which answers the test images.
    store : FeatureStore
        The vectors of every session.
    known : DataFrame
        The ledger's labelled and test rows, each with its true label.
    """
    rows, stored = store.select(known)
    order = file_order(rows)
    rows = rows.iloc[order].reset_index(drop=True)
    views = {name: read_rows(name, view)[order] for name, view in stored.items()}
    # A benchmark's split is its publisher's, and its labels are not ours to doubt.
    is_benchmark = any(session.part is not None for session in params.sessions.values())
    rows["group"] = rows.id if is_benchmark else sample_groups(rows, views)
    labelled = np.flatnonzero(rows.role == LABELLED)
    labels, groups = rows.label.to_numpy(), rows.group.to_numpy()
    new_model = partial(_Candidate, params)

    twins = (rows.role == TEST) & rows.group.isin(groups[labelled])
    tested = np.flatnonzero((rows.role == TEST) & ~twins)
    said = [answers(model, take(views, tested)).set_index(tested).assign(judged_by=TEST)]
    untested = ~rows.label.iloc[labelled].isin(labels[tested]).to_numpy()
    if untested.any() and not is_benchmark:
        given = take(views, labelled), labels[labelled], groups[labelled]
        held_out = cross_validate(new_model, *given, _steps(params, rows.iloc[labelled]), untested)
        if len(held_out):
            said += [held_out.set_index(labelled[held_out.index]).assign(judged_by=CROSS_VALIDATED)]
    judged = rows.join(pd.concat(said), how="inner")

    likelier = pd.Series(dtype=object)
    if not is_benchmark:
        likelier = find_suspects(new_model, views, labels, groups)
    return Trial(
        judged.reset_index(drop=True),
        take(views, judged.index.to_numpy()),
        int(twins.sum()),
        rows.loc[likelier.index].assign(likelier=likelier),
        pd.Series(groups[labelled], rows.id.iloc[labelled]),
    )


def _steps(params: Params, labelled: pd.DataFrame) -> np.ndarray | None:
    """The session that learns each label, where classes freeze; -1 for one that came too late."""
    if getattr(new_classifier(params), "remembers", False):
        return None
    given_in: dict[tuple[str, str], int] = {}
    fitted_in: dict[str, int] = {}
    for step, name in enumerate(params.chain):
        session, given = params.sessions[name], read_manifest(layout.labels(name))
        given_in |= dict.fromkeys(zip(given.id, given.label, strict=True), step)
        refit = set(given.label) if session.is_accepted else set(map(str, session.refit))
        fitted_in |= dict.fromkeys(refit | (set(given.label) - set(fitted_in)), step)
    steps = labelled.label.map(fitted_in).to_numpy(int)
    came = [given_in.get(pair, 0) for pair in zip(labelled.id, labelled.label, strict=True)]
    return np.where(came <= steps, steps, -1)
