"""Fingerprints: pooled features with no net, frames aligned as a library aligns them, and chance."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule

from ...copies.propose.matching import compare
from ...core.vectors import unit
from ...features.layer_maxima import LayerMaxima, Maxima
from ...features.whitening import whitening_for
from ...library.frame_features import FrameFeatures, to_codes
from ...lightning_modules.base import backbone_of, evaluating
from ...lightning_modules.fingerprints import FingerprintTask, shown
from ...metrics.keyed import with_fields
from ...metrics.ranking import Scores
from ...nets.fingerprint_net import pool_frames
from ...video.sampling import SAMPLES_PER_S
from . import figures
from .base import Baseline, Evaluation, in_order, table_of

NO_NET = "pooled features, no net"


def evaluate_fingerprints(task: FingerprintTask, datamodule: LightningDataModule) -> Evaluation:
    rows = task.tested
    scored = set(rows["query"].tolist())
    batches = in_order(datamodule.test_dataloader())
    videos = [video for video in batches if not scored or int(video["item"]) in scored]
    videos.sort(key=lambda video: int(video["item"]))
    pairs = np.searchsorted([int(video["item"]) for video in videos], [rows["query"], rows["item"]])
    videos = videos if scored else videos[:1]
    pooling = getattr(task.net, "pooling", "mean")
    samples = (shown(torch.as_tensor(video["maxima"])) for video in videos)
    pooled = np.stack([pool_frames(each, pooling).numpy() for each in samples])

    def by_net(maxima: Maxima) -> Scores:
        with evaluating(task):
            vectors: Scores = task(torch.tensor(maxima[:, None], device=task.device)).cpu().numpy()
        return vectors * maxima.any(1, keepdims=True)

    others: dict[str, Scores] = {NO_NET: unit(pooled) @ unit(pooled).T}
    if task.card.extractor and task.card.extractor.get("name", LayerMaxima.name) == LayerMaxima.name:
        whitening = whitening_for(backbone_of(task.card.extractor))
        others["pooled features, whitened"] = whitening(pooled) @ whitening(pooled).T
        others["aligned frames, whitened"] = _aligned(videos, whitening)
        others["aligned frames, through the net"] = _aligned(videos, by_net)
    others["chance"] = np.zeros_like(others[NO_NET])
    of_pairs = {name: matrix[tuple(pairs)] for name, matrix in others.items()}
    baselines = {name: Baseline([with_fields(rows, scores=each)]) for name, each in of_pairs.items()}

    once = pairs[0] < pairs[1]
    a, b = np.array([str(video.get("name", int(video["item"]))) for video in videos])[pairs[:, once]]
    relevant = rows["relevant"][once]
    predictions = table_of(a=a, b=b, similarity=rows["scores"][once], copy=relevant)
    curves = {"net": (rows["scores"][once], relevant), "no net": (of_pairs[NO_NET][once], relevant)}
    topics = np.array([str(video.get("topic_name", int(video["topic"]))) for video in videos])
    pictures = {"precision_recall": figures.precision_recall_curves(curves)}
    tables = {"predictions": predictions}
    return Evaluation("topic", topics[pairs.T], rows["relevant"], baselines, tables, pictures)


def _aligned(videos: list[dict[str, Any]], project: Callable[[Maxima], Scores]) -> Scores:
    """The library's score for each pair, with these frame vectors."""
    features = [
        FrameFeatures(
            to_codes(project(np.asarray(video["maxima"])))[:, None],
            float(video.get("duration_s", len(video["maxima"]) / SAMPLES_PER_S)),
        )
        for video in videos
    ]
    scores = np.zeros((len(videos), len(videos)))
    for a, b in combinations(range(len(videos)), 2):
        if comparison := compare(features[a], features[b]):
            scores[a, b] = scores[b, a] = comparison.score
    return scores
