import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shotlab.core.splits import deal_folds, hold_out


@given(st.lists(st.booleans(), min_size=3, max_size=40), st.integers(0, 99))
def test_folds_are_balanced(positive, seed):
    folds = deal_folds(np.array(positive), 3, np.random.default_rng(seed))
    assert np.ptp(np.bincount(folds, minlength=3)) <= 1
    assert np.ptp(np.bincount(folds[positive], minlength=3)) <= 1


@given(st.integers(0, 60), st.sampled_from([0.15, 1 / 6]))
def test_holding_out_uses_each_item_once(count, share):
    split = hold_out(list(range(count)), share)
    assert split.test + split.val + split.train == list(range(count))
    assert len(split.test) == len(split.val) == (max(round(share * count), 1) if count >= 3 else 0)
    assert split.train or not count
