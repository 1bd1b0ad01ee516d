import numpy as np
from blob_views import blobs
from hypothesis import given, settings
from hypothesis import strategies as st

from newkind.discovery.unknowns import settle_unknowns


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_a_half_flagged_class_counts_whole_and_false_alarms_do_not(seed):
    views, y, truth = blobs([30] * 3, [30] * 3 + [60], seed=seed)
    flagged = np.random.default_rng(seed).random(len(truth)) < np.where(truth == 3, 0.5, 0.05)
    assert np.mean(settle_unknowns(views, y, flagged) == (truth == 3)) > 0.98


def test_a_community_that_the_classifier_knows_is_not_offered():
    views, y, truth = blobs([30] * 3, [0] * 3 + [60, 60])
    np.testing.assert_array_equal(settle_unknowns(views, y, truth == 3), truth == 3)
    assert not settle_unknowns(views, y, truth < 0).any()
