"""Metrics that a user adds to a task: torchmetrics' own, or any function of predictions and targets."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from ..core.errors import ShotlabError, one_line

FurtherMetric = Callable[[Tensor, Tensor], Any]


def further_scores(
    metrics: Mapping[str, FurtherMetric], preds: NDArray[Any], target: NDArray[Any]
) -> dict[str, float]:
    """The scores of a user's metrics. Each sees a whole split in one call, so batches and ranks cannot change it."""
    inputs = torch.from_numpy(preds.copy()), torch.from_numpy(target.copy())
    scores: dict[str, float] = {}
    for name, metric in metrics.items():
        try:
            with warnings.catch_warnings(action="ignore"):  # of a film with no positive, in every resample
                result = metric(*inputs)
            parts = result.items() if isinstance(result, Mapping) else [(None, result)]
            scores |= {name if part is None else f"{name}_{part}": float(value) for part, value in parts}
        except (IndexError, RuntimeError, TypeError, ValueError) as error:
            shapes = " and ".join(str(list(each.shape)) for each in inputs)
            raise ShotlabError(
                f"model.metrics.{name} gives no number for predictions and targets of shapes {shapes}: "
                f"{one_line(error)[:300]}"
            ) from None
        if hasattr(metric, "reset"):
            metric.reset()
    return scores
