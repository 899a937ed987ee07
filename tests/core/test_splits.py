import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shotlab.core.splits import deal_folds


@given(st.lists(st.booleans(), min_size=3, max_size=40), st.integers(0, 99))
def test_folds_are_balanced(positive, seed):
    folds = deal_folds(np.array(positive), 3, np.random.default_rng(seed))
    assert np.ptp(np.bincount(folds, minlength=3)) <= 1
    assert np.ptp(np.bincount(folds[positive], minlength=3)) <= 1
