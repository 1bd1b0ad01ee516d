import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newkind.datasets.benchmarks.protocol import cut
from newkind.errors import NewkindError
from newkind.params.protocol import Protocol

CLASSES = np.repeat(np.arange(12), 25)
IS_TEST = np.arange(len(CLASSES)) % 5 == 0

protocols = st.builds(
    Protocol,
    base_classes=st.integers(1, 3),
    base_shots=st.none() | st.integers(1, 5),
    steps=st.integers(0, 3),
    ways=st.integers(1, 2),
    shots=st.integers(1, 5),
    novel_classes=st.integers(0, 3),
    old_share=st.sampled_from([0, 0.2]),
    shuffle_classes=st.booleans(),
    seed=st.integers(0, 99),
)


@given(protocols)
def test_sessions_share_no_row_and_label_only_their_own_classes(protocol):
    parts = cut(CLASSES, IS_TEST, protocol)
    rows = np.concatenate([np.concatenate(part) for part in parts])
    used = protocol.base_classes + protocol.steps * protocol.ways + protocol.novel_classes
    assert len(rows) == len(set(rows)) == 25 * used
    labelled = [set(CLASSES[part.labelled]) for part in parts]
    assert [len(c) for c in labelled] == [protocol.base_classes] + [protocol.ways] * protocol.steps
    assert len(set().union(*labelled)) == used - protocol.novel_classes
    for part in parts:
        assert IS_TEST[part.test].all()
        assert not IS_TEST[np.concatenate([part.labelled, part.pool])].any()
    assert all(len(part.labelled) == protocol.ways * protocol.shots for part in parts[1:])


def test_open_pool_is_spread_evenly():
    protocol = Protocol(base_classes=4, steps=2, ways=2, novel_classes=2, old_share=0.2)
    base, *later = cut(CLASSES, IS_TEST, protocol)
    assert (len(base.labelled), len(base.pool)) == (64, 0)
    for part in later:
        assert np.sum(CLASSES[part.pool] < 4) == 8
        assert np.sum(CLASSES[part.pool] >= 8) == 20


def test_the_seed_decides_the_shots():
    def shots(seed):
        return set(cut(CLASSES, IS_TEST, Protocol(base_classes=2, steps=1, seed=seed))[1].labelled)

    assert shots(0) == shots(0) != shots(1)


def test_too_few_classes():
    with pytest.raises(NewkindError, match="needs 15 classes"):
        cut(CLASSES, IS_TEST, Protocol(base_classes=10, steps=1))
