"""Keeping a person's decisions. One sitting is one session, with one file under data/accepted.

Each call is on disk when it returns, and may come from any thread or process.
"""

import re
from collections.abc import Collection, Iterable
from itertools import count

import numpy as np
import pandas as pd

from newkind.datasets.class_names import check_spelling, class_name
from newkind.datasets.decisions import (
    ACTIONS,
    LABEL,
    NOT,
    Decision,
    read_decisions,
    write_decisions,
)
from newkind.errors import NewkindError, did_you_mean
from newkind.params.file import editing_params, load_params, project_lock
from newkind.params.schema import Params
from newkind.project.data.samples import current_ledger
from newkind.project.editing.sessions import append_session, remove_session
from newkind.storage import layout
from newkind.storage.manifests import sample_names

REVIEW = "review"


def record(decisions: Iterable[Decision], ledger: pd.DataFrame | None = None) -> str:
    """Add one step, which `undo` takes back whole, to the open sitting; return its session's name.

    A sitting is open while it is the last session and has not been learnt.

    Parameters
    ----------
    decisions : iterable of Decision
        What the person decided, about images of the project.
    ledger : DataFrame, optional
        The current ledger, if you hold it, to save reading it.

    Examples
    --------
    >>> record([Decision(id_, LABEL, "fox") for id_ in selected])  # doctest: +SKIP
    'review-1'
    """
    rows = decision_rows(decisions, current_ledger() if ledger is None else ledger)
    with project_lock():
        params = load_params()
        name = _last_sitting(params)
        if name is None or layout.snapshot(name).exists():
            return add_sitting(free_name(REVIEW, params), rows)
        earlier = read_decisions(layout.decisions(name))
        step = max(map(int, filter(str.isdecimal, earlier.step)), default=0) + 1
        write_decisions(layout.decisions(name), pd.concat([earlier, rows.assign(step=step)]))
        return name


def undo() -> list[Decision]:
    """Take back the last step of the last session, if that is a sitting, and return it.

    A sitting whose only step is taken back stops being a session.
    """
    with project_lock():
        if (name := _last_sitting(load_params())) is None:
            return []
        rows = read_decisions(layout.decisions(name))
        last = rows.step.isin(rows.step.tail(1))
        if last.all():
            remove_session(name)
            layout.decisions(name).unlink()
        else:
            write_decisions(layout.decisions(name), rows[~last])
    return [Decision(*row) for row in rows.loc[last, list(Decision._fields)].to_numpy()]


def decision_rows(decisions: Iterable[Decision], ledger: pd.DataFrame) -> pd.DataFrame:
    """Checked decisions as the rows of their file, with what finds each image again."""
    rows = pd.DataFrame(list(decisions), columns=Decision._fields, dtype=object)
    if rows.empty:
        raise NewkindError("There is nothing to record. Choose at least one image.")
    for action in set(rows.action) - set(ACTIONS):
        raise NewkindError(f"The action {action!r} is unknown. {did_you_mean(action, ACTIONS)}")
    named = rows.action.isin([LABEL, NOT])
    names = {label: class_name(label) for label in set(rows.label[named])}
    check_spelling([*ledger.label.unique(), *names.values()])
    images = ledger.iloc[places_of(rows.id.unique(), pd.Index(ledger.id))]
    images = images.assign(path=sample_names(images))[["id", "path", "picture"]]
    return rows.assign(label=rows.label.map(names).where(named, ""), step=1).merge(images, on="id")


def places_of(ids: Collection[str], present: pd.Index) -> np.ndarray:
    """Where these images are among the `present` ones, refusing any that has gone since."""
    places = present.get_indexer(pd.Index(ids, dtype=object))
    if (places < 0).any():
        raise NewkindError("An image is no longer in the project. Reload, and decide again.")
    return places


def add_sitting(name: str, rows: pd.DataFrame) -> str:
    """Append a session of these `decision_rows`, and return its name."""
    file = layout.decisions(name)
    with editing_params() as document:
        append_session(document, name, file, file)
        if file.exists():
            raise NewkindError(f"{file} exists, and may hold your work. Choose another name.")
        write_decisions(file, rows)
    return name


def free_name(prefix: str, params: Params) -> str:
    """`prefix-N`, for the lowest N of which there is no trace."""
    return next(
        name
        for name in (f"{prefix}-{number}" for number in count(1))
        if name not in map(str.lower, params.sessions)
        and not (layout.decisions(name).exists() or layout.snapshot(name).exists())
    )


def _last_sitting(params: Params) -> str | None:
    for name in params.chain[-1:]:
        if re.fullmatch(rf"{REVIEW}-\d+", name) and params.sessions[name].is_accepted:
            return name
    return None
