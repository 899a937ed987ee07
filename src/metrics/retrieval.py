"""Retrieval scores. Unlike torchmetrics' own, they count relevant items whose score is zero or less."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from .keyed import KeyedMetric
from .ranking import Flags, Scores, average_precision, defined_mean


def retrieval_scores(query: NDArray[np.number], scores: Scores, relevant: Flags) -> dict[str, float]:
    """`mAP` over the queries that have a relevant item, and `micro_AP` over one ranking of all pairs."""
    order = np.argsort(query, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(query[order])) + 1)
    per_query = [average_precision(scores[group], relevant[group]) for group in groups]
    return {"mAP": defined_mean(per_query), "micro_AP": average_precision(scores, relevant)}


def all_against_all(similarities: Scores, relevant: Flags) -> dict[str, float]:
    """`retrieval_scores` with each item as a query for all the others. Both arguments are (n, n)."""
    others = ~np.eye(len(relevant), dtype=bool)
    return retrieval_scores(others.nonzero()[0], similarities[others], relevant[others])


class RetrievalMetrics(KeyedMetric):
    """`retrieval_scores` over pairs that arrive in any batches and order, on any ranks."""

    def __init__(self) -> None:
        super().__init__(key_columns=2, columns=4)

    def update(self, query: Tensor, item: Tensor, scores: Tensor, relevant: Tensor) -> None:
        """All four are (pairs,)."""
        self.add(query, item, scores, relevant)

    def compute(self) -> dict[str, float]:
        query, _, scores, relevant = self.unique_rows().T
        return retrieval_scores(query, scores, relevant > 0)
