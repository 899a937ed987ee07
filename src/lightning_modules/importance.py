"""Ranking keyframes by importance."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..core.errors import ShotlabError
from ..datamodules.base import DataSpec
from ..datamodules.ranked_keyframes import Keyframes, RankedKeyframes
from ..formats.rank_labels import RANKS
from ..metrics.importance import rank_scores
from ..metrics.keyed import Outputs
from ..nets.importance_net import ImportanceNet, expected_rank
from ..summary.importance import ranks_by_share
from . import figures
from .base import MakeOptimizer, MakeScheduler, Report, Task

RANDOM_DRAWS = 20


def ordinal_loss(logits: Tensor, ranks: Tensor) -> Tensor:
    """Cross-entropy on "the rank is at most k", summed over k, so that a miss costs more the farther it is."""
    shares = logits.float().log_softmax(1)
    at_most, above = shares.logcumsumexp(1)[:, :-1], shares.flip(1).logcumsumexp(1).flip(1)[:, 1:]
    return -at_most.where(ranks[:, None] <= torch.arange(RANKS - 1, device=ranks.device), above).sum(1).mean()


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cross_entropy": functional.cross_entropy,
    "ordinal": ordinal_loss,
}


class ImportanceTask(Task):
    """Orders by expected rank. Predicts the likeliest rank or, under the ordinal loss, the median."""

    task = "importance"
    net: ImportanceNet

    def __init__(
        self,
        spec: DataSpec,
        net: Mapping[str, Any],
        optimizer: MakeOptimizer,
        scheduler: MakeScheduler | None = None,
        loss: str = "ordinal",
    ) -> None:
        super().__init__(spec, net, optimizer, scheduler)
        if loss not in LOSSES:
            raise ShotlabError(f"model.loss is {loss!r}. Choose from {', '.join(LOSSES)}.")
        self.loss, self.outputs = loss, Outputs(2 + RANKS)

    def predict(self, logits: Tensor) -> tuple[Any, Any]:
        """Each keyframe's predicted rank, and its expected rank."""
        median = (logits.softmax(1).cumsum(1) < 0.5).sum(1)
        return (median if self.loss == "ordinal" else logits.argmax(1)).numpy(), expected_rank(logits).numpy()

    def training_step(self, batch: dict[str, Tensor]) -> Tensor:
        return self.log_loss(
            LOSSES[self.loss](self.net(batch["features"]), batch["rank"]), len(batch["rank"])
        )

    def validation_step(self, batch: dict[str, Tensor]) -> None:
        self.outputs.update(batch["item"], batch["video"], batch["rank"], self.net(batch["features"]))

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        rows = self.outputs.take()
        self.logits = torch.from_numpy(rows[:, 2:])
        scores = rank_scores(rows[:, 0], rows[:, 1], *self.predict(self.logits))
        if self.trainer.testing:
            self.log_scores("test", scores)
        else:
            loss = LOSSES[self.loss](self.logits, torch.from_numpy(rows[:, 1]).long())
            self.log_scores("val", {"loss": float(loss)} | scores)

    on_test_epoch_end = on_validation_epoch_end

    @torch.no_grad()
    def report(self, datamodule: RankedKeyframes) -> Report:
        train, test = datamodule.splits["train"], datamodule.splits["test"]

        def score(part: Keyframes, predicted: Any, order: Any) -> dict[str, float]:
            return rank_scores(part.video, part.ranks, predicted, order)

        random, commonest = np.random.default_rng(0), np.full(len(test), np.bincount(train.ranks).argmax())
        draws = [score(test, *[random.choice(train.ranks, len(test))] * 2) for _ in range(RANDOM_DRAWS)]
        by_share = np.concatenate(
            [ranks_by_share(test.untrained[test.video == n]) for n in range(len(test.videos))]
        )
        seen = self.net.eval()(torch.from_numpy(train.features).to(self.device)).cpu()
        baselines = {
            "on its training videos": score(train, *self.predict(seen)),
            "training-free": score(test, by_share, -test.untrained),
            "majority": score(test, commonest, commonest),
            "chance": {name: float(np.mean([draw[name] for draw in draws])) for name in draws[0]},
        }
        predicted, order = self.predict(self.logits)
        predictions = [
            {
                "video": test.videos[video],
                "path": str(path),
                "rank": int(rank),
                "predicted": int(guess),
                "expected": float(mean),
            }
            for video, path, rank, guess, mean in zip(
                test.video, test.paths, test.ranks, predicted, order, strict=True
            )
        ]
        columns = test.video, test.ranks, predicted, order
        videos = [
            {"video": name, **rank_scores(*(column[test.video == n] for column in columns))}
            for n, name in enumerate(test.videos)
        ]
        confusion = figures.confusion(test.ranks, predicted, [f"rank {rank}" for rank in range(RANKS)])
        return Report(baselines, {"predictions": predictions, "videos": videos}, {"confusion": confusion})
