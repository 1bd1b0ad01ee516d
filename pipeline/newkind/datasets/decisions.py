"""What a person decides about single images, how it is kept, and what it does to the ledger."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from newkind.errors import NewkindError, did_you_mean
from newkind.storage.manifests import DISMISSED, IGNORED, LABELLED, POOL, TEST, sample_names
from newkind.storage.sheets import read_columns, write_sheet

LABEL = "label"  # the image is of this class
NOT = "not"  # the image is not of this class
IGNORE = "ignore"  # the image is of no use, such as a blurred one
DISMISS = "dismiss"  # the image is of a kind that nobody wants as a class
ACTIONS = (LABEL, NOT, IGNORE, DISMISS)

PERSON, CLUSTER = "person", "cluster"  # judged on its own, or as one of a named cluster
SPOT_CHECK = "spot-check"  # or drawn at random, and judged without seeing a guess

COLUMNS = ["step", "action", "label", "source", "path", "id", "picture"]


class Decision(NamedTuple):
    """One judgement of one image, which the ledger names by `id`."""

    id: str
    action: str
    label: str = ""  # for LABEL and NOT
    source: str = PERSON


def read_decisions(path: Path, default: str = LABEL) -> pd.DataFrame:
    """The `COLUMNS` of a decision file, in order. A row without an action has the `default`.

    Only `id` must be there: 0.1.0 wrote id, label and path, from clusters alone.
    """
    rows = []
    for line, row in read_columns(path, {"id": ("id",)}, {c: (c,) for c in COLUMNS if c != "id"}):
        action = row["action"].lower() or default
        if action not in ACTIONS:
            raise NewkindError(
                f"{path}, line {line}: the action {action!r} is unknown. "
                + did_you_mean(action, ACTIONS)
            )
        if row["label"] or action in (IGNORE, DISMISS):
            rows.append(row | {"action": action, "source": row["source"] or CLUSTER})
    return pd.DataFrame(rows, columns=COLUMNS, dtype=object)


def write_decisions(path: Path, decisions: pd.DataFrame) -> None:
    """Replace the file whole, so that a crash leaves the old one or the new."""
    write_sheet(path, COLUMNS, decisions[COLUMNS].to_numpy().tolist())


def locate(decisions: pd.DataFrame, ledger: pd.DataFrame) -> pd.Series:
    """The id under which the ledger now lists each decision's image, or NaN.

    The file's hash finds a moved image, and its picture's a re-tagged one. The path counts only
    where no picture is recorded, since another photo may have taken the name.
    """
    found = decisions.id.where(decisions.id.isin(ledger.id))
    if found.notna().all():
        return found
    pictured = ledger[ledger.picture != ""]
    by_picture = dict(zip(pictured.picture, pictured.id, strict=True))
    named = ledger[~ledger.row.str.fullmatch(r"\d+").astype(bool)]  # a row's number is no name
    by_name = dict(zip(sample_names(named), named.id, strict=True))
    by_path = decisions.path.where(decisions.picture == "").map(by_name.get)
    return found.fillna(decisions.picture.map(by_picture.get)).fillna(by_path)


def apply_decisions(
    ledger: pd.DataFrame, decisions: pd.DataFrame | Iterable[Decision]
) -> pd.DataFrame:
    """The ledger after these decisions on its images, of which the later outrank the earlier.

    A test image stays one, and its label stays out of the ledger, unless it is set aside.
    """
    if isinstance(decisions, pd.DataFrame):
        decisions = map(Decision._make, decisions[list(Decision._fields)].to_numpy())
    decisions, columns = list(decisions), ["role", "label", "not", "source"]
    touched = ledger.id.isin({decision.id for decision in decisions}).to_numpy()
    states = dict(zip(ledger.id[touched], ledger.loc[touched, columns].to_numpy(), strict=True))
    for decision in decisions:
        states[decision.id] = _decided(decision, *states[decision.id])
    ledger = ledger.copy()
    if states:
        ledger.loc[touched, columns] = [list(state) for state in states.values()]
    return ledger


def rejected_classes(cell: str) -> list[str]:
    """The classes that a `not` cell of the ledger lists."""
    return json.loads(cell) if cell else []


def rejection_cell(classes: Iterable[str]) -> str:
    """The reverse of `rejected_classes`."""
    return json.dumps(listed, ensure_ascii=False) if (listed := sorted(set(classes))) else ""


def _decided(
    decision: Decision, role: str, label: str, rejected: str, source: str
) -> tuple[str, str, str, str]:
    classes = set(rejected_classes(rejected))
    if decision.action in (IGNORE, DISMISS):
        return IGNORED if decision.action == IGNORE else DISMISSED, "", rejected, decision.source
    if role == TEST:
        return role, label, rejected, source
    if decision.action == LABEL:
        return LABELLED, decision.label, rejection_cell(classes - {decision.label}), decision.source
    if label == decision.label:
        role, label, source = POOL, "", ""
    return role, label, rejection_cell(classes | {decision.label}), source
