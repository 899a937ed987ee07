"""Topics, concepts and shots, against scikit-learn and on two ranks."""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.metrics import average_precision_score, balanced_accuracy_score, f1_score, top_k_accuracy_score
from sklearn.metrics.pairwise import cosine_similarity

from shotlab.metrics import ConceptMetrics, ShotMetrics, TopicMetrics
from tests.support.two_ranks import on_two_ranks


def test_topics(tmp_path):
    random = np.random.default_rng(0)
    video, logits, embedding = np.arange(61) // 2, random.normal(size=(61, 7)), random.normal(size=(61, 5))
    topic, similarities = video % 8, cosine_similarity(embedding)
    known = [each for each in range(31) if each % 8 < 7]
    true, shares = (
        np.array(known) % 8,
        np.array([softmax(logits[video == each], 1).mean(0) for each in known]),
    )

    def mean_ap(gallery):
        return np.mean(
            [
                average_precision_score(topic[gallery(q)] == topic[q], similarities[q, gallery(q)])
                for q in range(61)
            ]
        )

    expected = {
        "accuracy": top_k_accuracy_score(true, shares, k=1),
        "top5_accuracy": top_k_accuracy_score(true, shares, k=5),
        "mean_class_accuracy": balanced_accuracy_score(true, shares.argmax(1)),
        "mAP": mean_ap(lambda query: np.arange(61) != query),
        "mAP_other_videos": mean_ap(lambda query: video != video[query]),
    }
    columns = list(map(torch.from_numpy, (np.arange(61), video, topic, logits, embedding)))
    assert on_two_ranks(tmp_path, TopicMetrics(7, 5), columns) == [pytest.approx(expected)] * 4


def test_concepts():
    random, metric = np.random.default_rng(0), ConceptMetrics(2)
    scores, labels, folds = (
        random.random((40, 2)),
        random.random((40, 2)) < 0.4,
        random.integers(2, size=(40, 2)),
    )
    for batch in np.array_split(random.permutation(np.arange(45) % 40), 4):  # five come twice
        metric.update(
            *(torch.from_numpy(each[batch]) for each in (np.arange(40), scores, scores > 0.5, labels, folds))
        )
    parts = [(labels[folds[:, c] == f, c], scores[folds[:, c] == f, c]) for c, f in np.ndindex(2, 2)]
    assert metric.compute() == pytest.approx(
        {
            "F1": np.mean([f1_score(true, each > 0.5) for true, each in parts]),
            "accuracy": np.mean([np.mean(true == (each > 0.5)) for true, each in parts]),
            "mAP": np.mean([average_precision_score(*part) for part in parts]),
        }
    )


def test_shots_worked_example():
    metric, labels, starts = (
        ShotMetrics(),
        torch.zeros(40, dtype=torch.long),
        torch.zeros(40, dtype=torch.bool),
    )
    labels[[5, 30]], labels[15:20], starts[[6, 17, 24]] = 1, 2, True
    for _ in range(2):
        metric.update(7, starts, labels)
    assert metric.compute() == pytest.approx(
        {"F1": 2 / 3, "precision": 2 / 3, "recall_cuts": 0.5, "recall_gradual": 1}
    )
