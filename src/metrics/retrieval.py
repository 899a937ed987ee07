"""Retrieval scores. Unlike torchmetrics' own, they count relevant items whose score is zero or less."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .keyed import KeyedMetric, Rows
from .ranking import Flags, Scores, average_precision, defined_mean


def retrieval_scores(query: NDArray[np.number], scores: Scores, relevant: Flags) -> dict[str, float]:
    """`mAP` over the queries that have a relevant item, and `micro_AP` over one ranking of all pairs."""
    order = np.argsort(query, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(query[order])) + 1)
    per_query = [average_precision(scores[group], relevant[group]) for group in groups]
    return {"mAP": defined_mean(per_query), "micro_AP": average_precision(scores, relevant)}


class RetrievalMetrics(KeyedMetric):
    """`retrieval_scores` over pairs that arrive in any batches and order, on any ranks."""

    def __init__(self) -> None:
        super().__init__([("query", int), ("item", int)], [("scores", float), ("relevant", bool)])

    def update(self, query: Tensor, item: Tensor, scores: Tensor, relevant: Tensor) -> None:
        """Add pairs of a query and an item. All four arguments are (pairs,)."""
        self.add(query=query, item=item, scores=scores, relevant=relevant)

    def update_all(self, items: Tensor, similarities: Tensor, relevant: Tensor) -> None:
        """Add each of `items` (n,) as a query for all the others. The other arguments are (n, n)."""
        query, item = (~torch.eye(len(items), dtype=torch.bool)).nonzero().T
        self.update(items[query], items[item], similarities[query, item], relevant[query, item])

    def score(self, rows: Rows) -> dict[str, float]:
        return retrieval_scores(rows["query"], rows["scores"], rows["relevant"])

    def preds_and_target(self, rows: Rows) -> tuple[Scores, NDArray[np.integer]]:
        return rows["scores"], rows["relevant"].astype(np.int64)
