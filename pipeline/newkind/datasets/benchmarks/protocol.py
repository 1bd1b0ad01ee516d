"""Cutting a fully labelled benchmark into a base session, few-shot sessions and their pools."""

from typing import NamedTuple

import numpy as np

from newkind.errors import NewkindError
from newkind.params.protocol import Protocol


class Part(NamedTuple):
    """One session's row numbers. The labels of `pool` and `test` rows are for scoring alone."""

    labelled: np.ndarray
    pool: np.ndarray
    test: np.ndarray


def cut(
    classes: np.ndarray, is_test: np.ndarray, protocol: Protocol, listed: np.ndarray | None = None
) -> list[Part]:
    """The base session and the `steps` after it, from each row's class number.

    Classes are taken in the order of their numbers: base, few-shot, then novel. The training rows
    of novel classes and `old_share` of each base class are spread evenly over the few-shot
    sessions' pools, or join the base session's if there are none. A class's test rows come with
    the session that learns it; the novel classes' come with the last. Rows are shuffled.

    `listed` gives the session whose shot list names each row, or -1. The lists then decide the
    order of the classes and the shots of the few-shot sessions.
    """
    rng = np.random.default_rng(protocol.seed)
    order = np.unique(classes)
    if protocol.shuffle_classes:
        order = rng.permutation(order)
    if listed is not None:
        order = _listed_order(classes, listed, protocol)
    learnt = protocol.base_classes + protocol.steps * protocol.ways
    needed = learnt + protocol.novel_classes
    if needed > len(order):
        raise NewkindError(
            f"The protocol needs {needed} classes (base_classes + steps x ways + novel_classes), "
            f"but the data has {len(order)}. Lower one of them in params.yaml."
        )

    session = np.full(len(classes), -1)
    labelled = np.zeros(len(classes), bool)
    scattered = []
    for rank, number in enumerate(order[:needed]):
        members = classes == number
        train = rng.permutation(np.flatnonzero(members & ~is_test))
        if rank >= learnt:
            session[members] = protocol.steps
            scattered.append(train)
            continue
        step = max(0, (rank - protocol.base_classes) // protocol.ways + 1)
        session[members] = step
        if step == 0:
            moved, train = np.split(train, [int(protocol.old_share * len(train))])
            scattered.append(moved)
        if step and listed is not None:
            labelled[train] = listed[train] == step
        else:
            labelled[train[: protocol.shots if step else protocol.base_shots]] = True

    dealt = np.concatenate(scattered)
    session[dealt] = 1 + np.arange(len(dealt)) % protocol.steps if protocol.steps else 0
    roles = (labelled, ~labelled & ~is_test, is_test)
    return [
        Part(*(rng.permutation(np.flatnonzero(role & (session == step))) for role in roles))
        for step in range(protocol.steps + 1)
    ]


def _listed_order(classes: np.ndarray, listed: np.ndarray, protocol: Protocol) -> np.ndarray:
    by_step = [np.unique(classes[listed == step]) for step in range(protocol.steps + 1)]
    order, counts = np.concatenate(by_step), [len(part) for part in by_step]
    expected = [protocol.base_classes, *[protocol.ways] * protocol.steps]
    if counts != expected or len(set(order)) < len(order):
        raise NewkindError(
            f"The shot lists hold {counts} classes a session, but the protocol needs {expected}, "
            "each in one session only. Use the lists that were made for this dataset and row order."
        )
    return np.concatenate([order, np.setdiff1d(classes, order)])
