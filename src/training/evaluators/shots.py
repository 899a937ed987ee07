"""Shots: a threshold on the difference between frames, and chance."""

from typing import Any

import numpy as np
from lightning import LightningDataModule

from ...lightning_modules.shots import ShotTask, shot_starts
from ...metrics.keyed import Rows, runs_of, with_fields
from ...nets.transition_net import TransitionNet
from ...nets.transition_numpy import NET_REACH
from .base import Baseline, Evaluation, in_order, table_of

THRESHOLDS = np.linspace(-0.5, 1, 16)  # of the first cue
GUESSES_PER_REEL = 15


def evaluate_shots(task: ShotTask, datamodule: LightningDataModule) -> Evaluation:
    val, test = task.validated, task.tested
    on_val, on_test = _differences(datamodule.val_dataloader()), _differences(datamodule.test_dataloader())
    level = max(THRESHOLDS, key=lambda level: task.metric.score(_above(val, on_val, level))["F1"])
    random = np.random.default_rng(0)
    guesses = [
        np.isin(reel["frame"], random.permutation(len(reel))[:GUESSES_PER_REEL])
        for reel in runs_of(test, "reel")
    ]
    baselines = {
        "training-free: frame difference": Baseline([_above(test, on_test, level)]),
        "chance": Baseline([with_fields(test, starts=np.concatenate(guesses))]),
    }
    found = test[test["starts"]]
    tables = {"predictions": table_of(reel=found["reel"], start_frame=found["frame"])}
    arrays = {}
    if type(task.net) is TransitionNet:  # the form in which the detector ships
        weights = task.net.state_dict()
        arrays["shot_detector"] = {name: each.cpu().half().numpy() for name, each in weights.items()}
    return Evaluation("reel", test["reel"].astype(str), test["labels"], baselines, tables, arrays=arrays)


def _differences(loader: Any) -> dict[int, Any]:
    reels = in_order(loader)
    return {int(reel["reel"]): np.array(reel["cues"][NET_REACH:-NET_REACH, 0].tolist()) for reel in reels}


def _above(rows: Rows, differences: dict[int, Any], level: float) -> Rows:
    starts = [
        np.isin(reel["frame"], shot_starts((cut, 0, False) for cut in differences[reel["reel"][0]] > level))
        for reel in runs_of(rows, "reel")
    ]
    return with_fields(rows, starts=np.concatenate(starts))
