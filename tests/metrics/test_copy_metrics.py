import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from shotlab.metrics.retrieval import RetrievalMetrics
from shotlab.metrics.segments import SegmentMetrics, segment_scores
from tests.support.two_ranks import on_two_ranks


def pairs(seed):
    """63 pairs with negative scores and ties. The last query has nothing relevant."""
    random = np.random.default_rng(seed)
    query, item = np.divmod(np.arange(63), 9)
    relevant = ((random.random(63) < 0.3) | (item == 0)) & (query < 6)
    return query, item, random.normal(-0.3, 0.5, 63).round(1), relevant


def reference(query, _, scores, relevant):
    each = [average_precision_score(relevant[query == q], scores[query == q]) for q in range(6)]
    return {"mAP": np.mean(each), "micro_AP": average_precision_score(relevant, scores)}


@given(st.integers(0, 9999), st.integers(1, 63))
def test_retrieval_equals_scikit_learn(seed, batch_size):
    metric = RetrievalMetrics()
    for batch in torch.from_numpy(np.random.default_rng(seed).permutation(63)).split(batch_size):
        metric.update(*(torch.from_numpy(column)[batch] for column in pairs(seed)))
    assert metric.compute() == pytest.approx(reference(*pairs(seed)))


def test_retrieval_on_two_ranks(tmp_path):
    results = on_two_ranks(tmp_path, RetrievalMetrics(), [torch.from_numpy(column) for column in pairs(0)])
    assert results == [pytest.approx(reference(*pairs(0)))] * 4


def test_segment_scores_worked_example():
    metric = SegmentMetrics()
    metric.update(torch.tensor([0, 1]), torch.tensor([[0, 10, 0, 10], [0, 5, 0, 5]]), true=True)
    # Half of pair 0 on each axis, twice over; and a box in a pair that has no copy.
    metric.update(
        torch.tensor([0, 0, 2]), torch.tensor([[5, 15, 5, 10], [5, 15, 5, 10], [0, 3, 0, 3]]), true=False
    )
    assert metric.compute() == pytest.approx(
        {"VCDB_precision": 1 / 2, "VCDB_recall": 1 / 2, "VCDB_F1": 1 / 2}
        | {"VCSL_precision": (1 / 2 + 0) / 2, "VCSL_recall": (1 / 4 + 0) / 2, "VCSL_F1": 1 / 6}
    )


SPAN = st.lists(st.integers(0, 12), min_size=2, max_size=2, unique=True).map(sorted)
BOXES = st.lists(st.tuples(SPAN, SPAN).map(lambda spans: spans[0] + spans[1]), min_size=1, max_size=4)


@given(BOXES, BOXES)
def test_vcsl_recall_equals_counting_cells(true, found):
    grid = np.zeros((12, 12), bool)
    for a0, a1, b0, b1 in found:
        grid[a0:a1, b0:b1] = True
    parts = [grid[a0:a1, b0:b1] for a0, a1, b0, b1 in true]
    shares = [
        sum(p.any(1 - axis).sum() for p in parts) / sum(p.shape[axis] for p in parts) for axis in (0, 1)
    ]
    assert segment_scores([(np.array(true), np.array(found))])["VCSL_recall"] == pytest.approx(
        np.prod(shares)
    )
    assert segment_scores([(np.array(found), np.array(true))])["VCSL_precision"] == pytest.approx(
        np.prod(shares)
    )
