"""Scores of clips that are classified by topic, and retrieved by their embeddings."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from torch import Tensor

from ..core.vectors import unit
from .keyed import KeyedMetric, Rows
from .ranking import Scores, average_precision, defined_mean, ratio

DECIMALS = 6  # similarities that agree this far are ties, whatever the order of the sums
QUERIES_AT_ONCE = 256
TOP = 5
ACCURACIES = ("accuracy", "top5_accuracy", "mean_class_accuracy")


def query_precisions(embeddings: Scores, topic: NDArray[np.integer], video: NDArray[np.integer]) -> Scores:
    """(clips, 2): each clip's AP as a query for its topic, among all other clips and among other videos'."""
    vectors = unit(embeddings)
    precisions = np.zeros((len(vectors), 2))
    blocks = np.split(vectors, range(QUERIES_AT_ONCE, len(vectors), QUERIES_AT_ONCE))
    rows = (row for block in blocks for row in (block @ vectors.T).round(DECIMALS))
    for query, similarities in enumerate(rows):
        relevant = topic == topic[query]
        galleries = np.arange(len(vectors)) != query, video != video[query]
        precisions[query] = [average_precision(similarities[each], relevant[each]) for each in galleries]
    return precisions


def video_probabilities(
    logits: Scores, topic: NDArray[np.integer], video: NDArray[np.integer]
) -> tuple[NDArray[np.integer], Scores]:
    """Each video's first row, and the mean of its clips' probabilities. A video with two labels counts as two."""
    labelled = video * (topic.max(initial=0) + 1) + topic
    _, first, owner, clips = np.unique(labelled, return_index=True, return_inverse=True, return_counts=True)
    sums = np.zeros((len(first), logits.shape[1]))
    np.add.at(sums, owner, softmax(logits, axis=1))
    return first, sums / clips[:, None]


def accuracies(probabilities: Scores, topic: NDArray[np.integer]) -> dict[str, float]:
    """Top-1, top-5, and the mean of the classes' top-1. Of equally likely classes, the first counts."""
    ranks = (np.argsort(-probabilities, axis=1, kind="stable") == topic[:, None]).argmax(1)
    videos = np.bincount(topic)
    by_class = np.bincount(topic, ranks == 0)[videos > 0] / videos[videos > 0]
    values = ratio((ranks == 0).sum(), len(topic)), ratio((ranks < TOP).sum(), len(topic))
    return dict(zip(ACCURACIES, (*values, defined_mean(by_class.tolist())), strict=True))


class TopicMetrics(KeyedMetric):
    """Accuracies per video and retrieval scores per clip, over clips that arrive in any batches, on any ranks.

    A topic numbered `classes` or higher is one that the net was not trained on. It counts only in retrieval.
    """

    def __init__(self, classes: int, width: int) -> None:
        labels = [("video", int), ("topic", int)]
        outputs = [("logits", float, (classes,)), ("embedding", float, (width,)), ("AP", float, (2,))]
        super().__init__([("clip", int)], [*labels, *outputs])
        self.classes = classes

    def update(self, clip: Tensor, video: Tensor, topic: Tensor, logits: Tensor, embedding: Tensor) -> None:
        """Add clips. `logits` is (clips, classes), `embedding` is (clips, width), and the others are (clips,)."""
        unranked = logits.new_zeros(len(clip), 2)
        self.add(clip=clip, video=video, topic=topic, logits=logits, embedding=embedding, AP=unranked)

    def gathered(self) -> Rows:
        rows = super().gathered()
        rows["AP"] = query_precisions(rows["embedding"], rows["topic"], rows["video"])
        return rows

    def score(self, rows: Rows) -> dict[str, float]:
        logits, topic = self.preds_and_target(rows)
        first, probabilities = video_probabilities(logits, topic, rows["video"][rows["topic"] < self.classes])
        among_all, among_other_videos = rows["AP"].T.tolist()
        return accuracies(probabilities, topic[first]) | {
            "mAP": defined_mean(among_all),
            "mAP_other_videos": defined_mean(among_other_videos),
        }

    def preds_and_target(self, rows: Rows) -> tuple[Scores, NDArray[np.integer]]:
        known = rows["topic"] < self.classes
        return rows["logits"][known], rows["topic"][known]
