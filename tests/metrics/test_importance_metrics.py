import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau

from shotlab.metrics.importance import RankMetrics


@given(st.integers(0, 999))
def test_tau_equals_scipys_per_video(seed):
    random = np.random.default_rng(seed)
    video, true = (
        np.arange(36) // 12,
        np.concatenate([random.permutation(12) % 4, random.permutation(12) % 3, [2] * 12]),
    )
    order, metric = random.normal(size=36).round(1), RankMetrics()
    for batch in np.array_split(random.permutation(36), 5):
        metric.update(
            *(
                torch.from_numpy(column[batch])
                for column in (np.arange(36), video, true, true.clip(max=2), order)
            )
        )
    expected = np.mean([kendalltau(order[video == n], true[video == n]).statistic for n in (0, 1)])
    assert metric.compute() == pytest.approx(
        {"kendall_tau": expected, "accuracy": 33 / 36, "rank_MAE": 3 / 36}
    )
