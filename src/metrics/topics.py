"""Scores of clips that are classified by topic, and retrieved by their embeddings."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ..core.vectors import unit
from .keyed import KeyedMetric, Rows
from .ranking import Scores, average_precision, defined_mean, ratio

DECIMALS = 6  # similarities that agree this far are ties, whatever the order of the sums


def query_precisions(embeddings: Scores, topic: NDArray[np.integer], video: NDArray[np.integer]) -> Scores:
    """(clips, 2): each clip's AP as a query for its topic, among all other clips and among other videos'."""
    vectors = unit(embeddings)
    precisions = np.zeros((len(vectors), 2))
    for query, vector in enumerate(vectors):
        similarities, relevant = (vectors @ vector).round(DECIMALS), topic == topic[query]
        galleries = np.arange(len(vectors)) != query, video != video[query]
        precisions[query] = [average_precision(similarities[each], relevant[each]) for each in galleries]
    return precisions


class TopicMetrics(KeyedMetric):
    """`accuracy`, `mAP` and `mAP_other_videos` over clips that arrive in any batches, on any ranks.

    A topic numbered `classes` or higher is one that the net was not trained on. It counts only in retrieval.
    """

    def __init__(self, classes: int, width: int) -> None:
        labels = [("video", int), ("topic", int)]
        outputs = [("logits", float, (classes,)), ("embedding", float, (width,)), ("AP", float, (2,))]
        super().__init__([("clip", int)], [*labels, *outputs])
        self.classes = classes

    def update(self, clip: Tensor, video: Tensor, topic: Tensor, logits: Tensor, embedding: Tensor) -> None:
        """`logits` is (clips, classes), `embedding` is (clips, width), and the others are (clips,)."""
        unranked = logits.new_zeros(len(clip), 2)
        self.add(clip=clip, video=video, topic=topic, logits=logits, embedding=embedding, AP=unranked)

    def gathered(self) -> Rows:
        rows = super().gathered()
        rows["AP"] = query_precisions(rows["embedding"], rows["topic"], rows["video"])
        return rows

    def score(self, rows: Rows) -> dict[str, float]:
        logits, topic = self.preds_and_target(rows)
        among_all, among_other_videos = rows["AP"].T.tolist()
        return {
            "accuracy": ratio((logits.argmax(1) == topic).sum(), len(topic)),
            "mAP": defined_mean(among_all),
            "mAP_other_videos": defined_mean(among_other_videos),
        }

    def preds_and_target(self, rows: Rows) -> tuple[Scores, NDArray[np.integer]]:
        known = rows["topic"] < self.classes
        return rows["logits"][known], rows["topic"][known]
