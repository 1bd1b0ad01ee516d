"""Deciding which samples are learnt from and which are tested on, across all sessions.

The ledger lists every sample so far with its role. It keeps a test sample, and a tested group, out
of later training, and a sample that has been learnt from out of later test splits.
"""

import hashlib

import numpy as np
import pandas as pd

from newkind.datasets.decisions import rejected_classes, rejection_cell
from newkind.datasets.readers.samples import Skip
from newkind.errors import NewkindError
from newkind.params.sessions import Indexing
from newkind.storage.manifests import LABELLED, POOL, TEST, sample_names

FEWEST_GROUPS = 3  # of which one is always held out

TWO_LABELS = "the same image is under two labels"
TEST_COPY = "a copy of a test image is not learnt from"
TEST_GROUP = "its group is in the test split, and it has no label to test"
LEARNT_COPY = "it or its group is learnt from, so it cannot test"
NO_TRUTH = "a test image needs a label"


def assign_roles(
    samples: pd.DataFrame, ledger: pd.DataFrame, holdout: Indexing | None
) -> tuple[pd.DataFrame, list[Skip]]:
    """Decide whether each of a session's samples is labelled, unlabelled or a test.

    Parameters
    ----------
    samples : DataFrame
        A listing's samples.
    ledger : DataFrame
        The samples of the earlier sessions.
    holdout : Indexing or None
        If given, a session that brings no test rows gives up its `test_share` of labelled ones.

    Returns
    -------
    One row for each distinct sample, sorted by id, with a `role`; and the rows left out.
    """
    skips: list[Skip] = []

    def without(rows: pd.Series, reason: str) -> pd.DataFrame:
        skips.extend(Skip(name, reason) for name in sample_names(samples[rows]))
        return samples[~rows]

    tested, learnt = ledger[ledger.role == TEST], ledger[ledger.role != TEST]
    samples = without(samples.test & (samples.label == ""), NO_TRUTH)
    brings_test = samples.test.any()

    given = samples[(samples.label != "") & ~samples.hidden]
    disputed = given.id[given.groupby("id").label.transform("nunique") > 1]
    samples = without(samples.id.isin(disputed), TWO_LABELS)

    samples = without(samples.test & _meets(samples, learnt), LEARNT_COPY)
    # A label for an earlier session's test image corrects its truth.
    corrected = samples.id.isin(tested.id) & (samples.label != "") & ~samples.hidden
    samples = samples.assign(test=samples.test | corrected)
    tested = pd.concat([tested, samples[samples.test]])
    samples = without(~samples.test & samples.id.isin(tested.id), TEST_COPY)

    # Of several copies, the labelled one speaks for all.
    samples = samples.assign(labelled=(samples.label != "") & ~samples.hidden)
    samples = samples.sort_values(["id", "labelled", "path"], ascending=[True, False, True])
    trainable = set(samples.label[samples.labelled & ~samples.test])
    held = _meets(samples, tested)
    if holdout and not brings_test:
        held |= _held_out(samples, held, learnt, holdout)
    held = samples.id.isin(samples.id[held])
    samples = samples.assign(test=held).drop_duplicates("id")
    samples = without(samples.test & (samples.label == ""), TEST_GROUP)

    role = np.select([samples.test, samples.labelled], [TEST, LABELLED], POOL)
    samples = samples.assign(role=role.astype(object))
    if lost := trainable - set(samples.label[samples.role == LABELLED]) - set(learnt.label):
        raise NewkindError(
            f"Every labelled image of the class {min(lost)!r} belongs to a group in the test "
            "split, so nothing is left to learn it from. Label some from another group."
        )
    return samples, skips


def extend_ledger(ledger: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    """The ledger after this session. It holds no label that learning may not see."""
    entries = samples.assign(label=samples.label.where(samples.role == LABELLED, ""))
    # A labelled image that turns up again in a pool stays labelled.
    entries = entries[(entries.role != POOL) | ~entries.id.isin(ledger.id)]
    entries = entries.reindex(columns=ledger.columns, fill_value="").astype(object)
    if (again := entries.id.isin(ledger.id)).any():
        earlier = ledger.set_index("id").loc[entries.id[again]]
        groups = entries.group[again]
        entries.loc[again, "group"] = np.where(groups == "", earlier.group, groups)
        entries.loc[again, "not"] = [
            rejection_cell(set(rejected_classes(cell)) - {label})
            for cell, label in zip(earlier["not"], entries.label[again], strict=True)
        ]
    return pd.concat([ledger, entries]).drop_duplicates("id", keep="last")


def _meets(samples: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    """Which samples are among `others`, or share a named group with one of them."""
    return samples.id.isin(others.id) | samples.group.isin(set(others.group) - {""})


def _held_out(
    samples: pd.DataFrame, held: pd.Series, learnt: pd.DataFrame, options: Indexing
) -> pd.Series:
    """Draw test samples by the hash of their group or content, so that new ones move no others."""
    unit = samples.group.where(samples.group != "", samples.id)
    fraction = unit.map(_fraction)
    drawn = (fraction < options.test_share) & ~held
    most = 0.5 + options.test_share / 2
    grouped = samples.labelled & (samples.group != "")
    enough = options.test_share and unit[grouped].nunique() >= FEWEST_GROUPS
    if enough and not held.any() and not 0 < drawn[samples.labelled].mean() <= most:
        # Of a few groups, the draw often takes none, or too many.
        drawn = fraction == fraction[grouped].min()
    blocked = _meets(samples, learnt)

    distinct = samples.labelled & ~held & ~samples.id.duplicated()
    by_class = drawn[distinct].groupby(samples.label[distinct])
    needed = (by_class.size() < options.min_labels) | (by_class.mean() > most)
    blocked |= samples.labelled & samples.label.isin(needed.index[needed])
    return drawn & unit.isin(unit[samples.labelled]) & ~unit.isin(unit[blocked])


def _fraction(unit: str) -> float:
    return int.from_bytes(hashlib.sha256(unit.encode()).digest()[:8]) / 2**64
