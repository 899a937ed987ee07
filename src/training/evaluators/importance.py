"""Importance: the rule that `summarize` uses with no training, the commonest rank, and chance."""

import numpy as np
import torch
from lightning import LightningDataModule

from ...formats.rank_labels import RANKS
from ...lightning_modules.base import evaluating
from ...lightning_modules.importance import ImportanceTask
from ...metrics.importance import rank_scores
from ...metrics.keyed import with_fields
from ...summary.importance import ranks_by_share
from . import figures
from .base import Baseline, Evaluation, chance_draws, columns_of, in_order, names_of, table_of

CHANCE_RANKINGS = 20


def evaluate_importance(task: ImportanceTask, datamodule: LightningDataModule) -> Evaluation:
    rows = task.tested
    train = columns_of(in_order(datamodule.train_dataloader()), ("video", "rank", "features"))
    test = columns_of(in_order(datamodule.test_dataloader()), ("name", "path", "baseline"), rows["keyframe"])
    videos = names_of(test, rows["video"])
    members = {name: videos == name for name in dict.fromkeys(videos.tolist())}

    baselines = {}
    if "baseline" in test:
        by_share = np.zeros(len(rows), int)
        for keyframes in members.values():
            by_share[keyframes] = ranks_by_share(test["baseline"][keyframes])
        untrained = with_fields(rows, predicted=by_share, order=-test["baseline"])
        baselines["training-free"] = Baseline([untrained])
    commonest, random = np.bincount(train["rank"]).argmax(), np.random.default_rng(0)
    guesses = [random.choice(train["rank"], len(rows)) for _ in chance_draws(rows, CHANCE_RANKINGS)]
    baselines["majority"] = Baseline([with_fields(rows, predicted=commonest, order=commonest)])
    baselines["chance"] = Baseline([with_fields(rows, predicted=guess, order=guess) for guess in guesses])

    others = {}
    if "video" in train:
        with evaluating(task):
            ranked = task.rank(task(torch.tensor(train["features"], device=task.device)).cpu())
        predicted, expected = map(np.asarray, ranked)
        others["on its training videos"] = rank_scores(train["video"], train["rank"], predicted, expected)
    predictions = table_of(
        video=videos,
        path=test.get("path", rows["keyframe"]),
        rank=rows["true"],
        predicted=rows["predicted"],
        expected=rows["order"],
    )
    per_video = [{"video": name, **task.score(rows[keyframes])} for name, keyframes in members.items()]
    confusion = figures.confusion(rows["true"], rows["predicted"], [f"rank {rank}" for rank in range(RANKS)])
    tables = {"predictions": predictions, "videos": per_video}
    pictures = {"confusion": confusion}
    return Evaluation("video", videos, rows["true"], baselines, tables, pictures, others=others)
