"""Shot transition detection."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..datamodules.base import DataSpec
from ..datamodules.transitions import Reels, Transitions
from ..metrics.shots import ShotMetrics, count_hits, shot_scores
from ..nets.transition_numpy import NET_REACH
from ..shots.boundaries import label_frames
from .base import MakeOptimizer, MakeScheduler, Report, Task

CUT_WEIGHT = 5  # a cut is one frame, and a dissolve is many


class ShotTask(Task):
    """Cross-entropy per frame, on "a cut comes before it" and on "it is in a gradual transition"."""

    task = "shots"

    def __init__(
        self,
        spec: DataSpec,
        net: Mapping[str, Any],
        optimizer: MakeOptimizer,
        scheduler: MakeScheduler | None = None,
    ) -> None:
        super().__init__(spec, net, optimizer, scheduler)
        self.hits = ShotMetrics()

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        targets = functional.one_hot(batch["labels"], 3)[..., 1:].float()
        losses = functional.binary_cross_entropy_with_logits(
            self.net(batch["cues"]), targets, reduction="none"
        )
        return self.log_loss(CUT_WEIGHT * losses[..., 0].mean() + losses[..., 1].mean(), len(targets))

    def starts(self, reel: Mapping[str, Any]) -> list[int]:
        cut, gradual = (
            self.net(torch.as_tensor(reel["cues"], device=self.device)[None])[0].sigmoid().T.tolist()
        )
        return _starts(zip(cut, gradual, reel["blank"].tolist(), strict=True))

    def validation_step(self, reel: dict[str, Any]) -> None:
        counts = count_hits(self.starts(reel), reel["labels"].cpu().numpy())
        self.hits.update(torch.tensor([reel["reel"]]), torch.from_numpy(counts)[None])

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        self.log_scores("test" if self.trainer.testing else "val", self.hits.compute())
        self.hits.reset()

    on_test_epoch_end = on_validation_epoch_end

    @torch.no_grad()
    def report(self, datamodule: Transitions) -> Report:
        val, test = (
            list(map(Reels(part).__getitem__, range(len(part))))
            for part in (datamodule.splits.val, datamodule.splits.test)
        )

        def by_difference(reels: list[dict[str, Any]], level: float) -> dict[str, float]:
            changes = [reel["cues"][NET_REACH:-NET_REACH, 0] > level for reel in reels]
            return _scores([_starts((cut, 0, False) for cut in cuts) for cuts in changes], reels)

        level = max(np.linspace(-0.5, 1, 16), key=lambda level: by_difference(val, level)["F1"])
        random = np.random.default_rng(0)
        guesses = [random.permutation(len(reel["labels"]))[:15].tolist() for reel in test]
        predictions = [
            {"reel": reel["reel"], "start_frame": start} for reel in test for start in self.starts(reel)
        ]
        baselines = {
            "training-free: frame difference": by_difference(test, level),
            "chance": _scores(guesses, test),
        }
        weights = {name: value.cpu().half().numpy() for name, value in self.net.state_dict().items()}
        return Report(baselines, {"predictions": predictions}, arrays={"shot_detector": weights})


def _starts(scores: Iterable[tuple[float, float, bool]]) -> list[int]:
    return [label.starts for label in label_frames(scores) if label.starts is not None]


def _scores(starts: list[list[int]], reels: list[dict[str, Any]]) -> dict[str, float]:
    return shot_scores(
        np.sum([count_hits(s, reel["labels"]) for s, reel in zip(starts, reels, strict=True)], 0)
    )
