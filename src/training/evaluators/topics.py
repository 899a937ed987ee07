"""Topics: the mean of a clip's frames, which knows nothing of their order, and chance."""

from typing import Any

import numpy as np
from lightning import LightningDataModule
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from ...core.vectors import unit
from ...lightning_modules.topics import TopicTask
from ...metrics.keyed import with_fields
from ...metrics.ranking import Scores
from ...metrics.topics import query_precisions
from . import figures
from .base import Baseline, Evaluation, columns_of, in_order, names_of, table_of

STRENGTHS = (10, 100, 1000)  # the regression's C
NEVER = -100.0  # a logit


def evaluate_topics(task: TopicTask, datamodule: LightningDataModule) -> Evaluation:
    rows, classes = task.tested, task.metric.classes
    train = _pooled(datamodule.train_dataloader())
    val = _pooled(datamodule.val_dataloader(), task.validated["clip"])
    test = _pooled(datamodule.test_dataloader(), rows["clip"])
    known = rows["topic"] < classes

    def baseline(logits: Scores, embeddings: Scores) -> Baseline:
        precisions = query_precisions(embeddings, rows["topic"], rows["video"])
        return Baseline([with_fields(rows, logits=logits, AP=precisions)])

    baselines = {}
    if "pooled" in test:
        logits = np.full((len(rows), classes), NEVER)
        if known.any():
            fits = (
                LogisticRegression(C=c, max_iter=1000).fit(train["pooled"], train["topic"]) for c in STRENGTHS
            )
            best = max(fits, key=lambda fit: fit.score(val["pooled"], val["topic"]))
            logits[:, best.classes_] = best.predict_log_proba(test["pooled"])
        baselines["mean pooling"] = baseline(logits, test["pooled"])
    shares = np.bincount(train["topic"], minlength=classes) / len(train["topic"])
    baselines["chance"] = baseline(np.log(shares.clip(min=np.exp(NEVER))), np.ones((len(rows), 1)))

    videos, predicted = names_of(test, rows["video"]), rows["logits"].argmax(1)
    topics = [
        task.card.class_name(n) if n < classes else f"unseen {n}"
        for n in range(max(classes, *rows["topic"] + 1))
    ]
    predictions = table_of(
        video=videos,
        **{key: test[key] for key in ("start_s", "end_s") if key in test},
        topic=np.take(topics, rows["topic"]),
        predicted=np.take(topics, predicted),
    )
    pictures = {}
    if known.any():
        pictures["confusion"] = figures.confusion(rows["topic"][known], predicted[known], topics[:classes])
    truth = np.unique(rows["topic"], return_inverse=True)[1]
    if known.any():
        return Evaluation("video", videos, truth, baselines, {"predictions": predictions}, pictures)
    # Whole topics were held out, and a topic's videos are copies of each other. Its first one names it.
    first = np.unique(truth, return_index=True)[1]
    return Evaluation("topic", videos[first][truth], truth, baselines, {"predictions": predictions})


def _pooled(loader: Any, clips: NDArray[np.integer] | None = None) -> dict[str, NDArray[Any]]:
    def pooled(batch: dict[str, Any]) -> dict[str, Any]:
        return (
            batch | {"pooled": unit(np.asarray(batch["features"]).mean(1))} if "features" in batch else batch
        )

    return columns_of(map(pooled, in_order(loader)), ("pooled", "topic", "name", "start_s", "end_s"), clips)
