"""Clip classifiers: linear probes, the mean of a clip's frames with no training, and chance."""

from collections.abc import Iterator
from itertools import islice
from math import ceil
from typing import Any

import numpy as np
from lightning import LightningDataModule
from numpy.typing import NDArray
from scipy.special import softmax

from ...core.files import Table
from ...core.vectors import unit
from ...lightning_modules.topics import TopicTask
from ...metrics.keyed import Rows, with_fields
from ...metrics.ranking import Scores
from ...metrics.topics import ACCURACIES, query_precisions, video_probabilities
from . import figures
from .base import Baseline, Evaluation, columns_of, in_order, names_of, table_of
from .probes import NEVER, PROBES, Blocks, RidgeProbe, blocks_of, joined

COLUMNS = ("pooled", "topic", "name", "group", "start_s", "end_s")
COSINE_SHARPNESS = 50  # makes logits of cosines
MOST_PROBE_VALUES = 2**29  # a probe learns from evenly spaced clips of a set that has more
MOST_PROBE_CLIPS = 15_000

Columns = dict[str, NDArray[Any]]


def evaluate_topics(task: TopicTask, datamodule: LightningDataModule) -> Evaluation:
    rows, classes = task.tested, task.metric.classes
    train = _columns(datamodule.train_dataloader())
    test = _columns(datamodule.test_dataloader(), rows["clip"])
    known = rows["topic"] < classes

    def untrained(logits: Scores, embeddings: Scores) -> Baseline:
        precisions = query_precisions(embeddings, rows["topic"], rows["video"])
        return Baseline([with_fields(rows, logits=logits, AP=precisions)])

    baselines = {}
    if "pooled" in test and known.any():
        for name in PROBES:
            logits = _probe_logits(name, task, datamodule, train["topic"])
            meaningful = [*ACCURACIES, *task.further_metrics]
            baselines[name] = Baseline([with_fields(rows, logits=logits)], only=meaningful)
    if "pooled" in test:
        sums = np.zeros((classes, train["pooled"].shape[1]))
        np.add.at(sums, train["topic"], train["pooled"])
        by_cosine = COSINE_SHARPNESS * test["pooled"] @ unit(sums).T
        baselines["mean pooling"] = untrained(by_cosine, test["pooled"])
    shares = np.bincount(train["topic"], minlength=classes) / len(train["topic"])
    baselines["chance"] = untrained(np.log(shares.clip(min=np.exp(NEVER))), np.ones((len(rows), 1)))

    videos = names_of(test, rows["video"])
    topic_count = max(classes, *rows["topic"] + 1)
    topics = [task.card.class_name(n) if n < classes else f"unseen {n}" for n in range(topic_count)]
    groups = {"group": test["group"]} if "group" in test else {}
    clips = {"video": videos} | {key: test[key] for key in ("start_s", "end_s") if key in test} | groups
    tables = {"predictions": _predictions(clips, rows, softmax(rows["logits"], axis=1), topics)}
    truth = np.unique(rows["topic"], return_inverse=True)[1]
    if not known.any():
        # Whole topics were held out, and a topic's videos are copies of each other. Its first one names it.
        naming = np.unique(truth, return_index=True)[1]
        return Evaluation("topic", videos[naming][truth], truth, baselines, tables)
    first, probabilities = video_probabilities(rows["logits"], rows["topic"], rows["video"])
    of_videos = {name: column[first] for name, column in ({"video": videos} | groups).items()}
    tables["videos"] = _predictions(of_videos, rows[first], probabilities, topics)
    true, predicted = rows["topic"][first][known[first]], probabilities.argmax(1)[known[first]]
    pictures = {"confusion": figures.confusion(true, predicted, topics[:classes])}
    sampled, units = ("group", test["group"].astype(str)) if groups else ("video", videos)
    return Evaluation(sampled, units, truth, baselines, tables, pictures)


def _predictions(names: Columns, rows: Rows, probabilities: Scores, topics: list[str]) -> Table:
    labels = {"topic": np.take(topics, rows["topic"]), "predicted": np.take(topics, probabilities.argmax(1))}
    shares = {f"p_{topic}": column.round(6) for topic, column in zip(topics, probabilities.T, strict=False)}
    return table_of(**names, **labels, **shares)


def _probe_logits(
    name: str, task: TopicTask, datamodule: LightningDataModule, topics: NDArray[Any]
) -> Scores:
    """Fit a probe, and return its logits for the rows of the test. `topics` are those of the training clips."""

    def described(loader: Any) -> Iterator[tuple[dict[str, Any], Blocks]]:
        return ((batch, blocks_of(name, batch, task.card.net["shapes"])) for batch in in_order(loader))

    def labelled(loader: Any, every: int) -> tuple[Blocks, NDArray[Any]]:
        parts, seen = [], 0
        for batch, blocks in described(loader):
            columns = *blocks, np.asarray(batch["topic"])
            parts.append([each[-seen % every :: every].copy() for each in columns])
            seen += len(blocks[0])
        *blocks, labels = joined(parts)
        return blocks, labels

    ((_, example),) = islice(described(datamodule.train_dataloader()), 1)
    width = sum(block.shape[1] for block in example)
    every = ceil(len(topics) / min(MOST_PROBE_VALUES // width, MOST_PROBE_CLIPS))
    train, val = datamodule.train_dataloader(), datamodule.val_dataloader()
    probe = RidgeProbe(labelled(train, every), labelled(val, every), task.metric.classes)
    tested = described(datamodule.test_dataloader())
    scored = ({"item": batch["item"], "logits": probe.logits(blocks)} for batch, blocks in tested)
    return columns_of(scored, ["logits"], task.tested["clip"])["logits"]


def _columns(loader: Any, clips: NDArray[np.integer] | None = None) -> Columns:
    def pooled(batch: dict[str, Any]) -> dict[str, Any]:
        if "features" not in batch:
            return batch
        return batch | {"pooled": unit(np.asarray(batch["features"]).mean(1))}

    return columns_of(map(pooled, in_order(loader)), COLUMNS, clips)
