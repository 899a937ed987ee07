"""A base for metrics that need every item, once, whatever the batches and the ranks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.lib.recfunctions import unstructured_to_structured
from numpy.typing import NDArray
from torch import Tensor
from torchmetrics import Metric

Rows = NDArray[Any]  # a structured array, as in `rows["scores"]`
Field = tuple[str, type] | tuple[str, type, tuple[int, ...]]  # a name, a type and, for vectors, a shape


class KeyedMetric(Metric):
    """Collects a row for each item. A subclass implements `update` with `add`, and `score`.

    A distributed sampler repeats items to fill its ranks, and may split a group between them. So
    rows are gathered from all ranks, sorted by key and made unique before anything is scored.

    Args:
        keys: the fields that identify an item.
        values: the other fields.
    """

    full_state_update = False
    is_differentiable = False
    higher_is_better = True
    rows: list[Tensor] | Tensor

    def __init__(self, keys: Sequence[Field], values: Sequence[Field] = ()) -> None:
        super().__init__()
        self.key_count = len(keys)
        self.row_type = np.dtype([*keys, *values])
        self.width = sum(int(np.prod(self.row_type[name].shape)) for name in self.row_type.names or ())
        self.add_state("rows", default=[], dist_reduce_fx="cat")
        self.reset()

    def reset(self) -> None:
        super().reset()
        # A rank with no item must still offer a tensor of the right shape, or gathering hangs.
        self.rows = [torch.empty(0, self.width, dtype=torch.float64, device=self.device)]

    def add(self, **fields: Tensor) -> None:
        """Add a row per item. Each field is (items, ...)."""
        assert isinstance(self.rows, list)
        columns = (fields[name].detach().to(self.device, torch.float64) for name in self.row_type.names or ())
        self.rows.append(torch.column_stack([c.flatten(1) if c.ndim > 2 else c for c in columns]))

    def gathered(self) -> Rows:
        """Every rank's rows in key order. All ranks must call this together."""
        with self.sync_context(should_sync=not self._is_synced, should_unsync=not self._is_synced):
            table = (torch.cat(self.rows) if isinstance(self.rows, list) else self.rows).cpu().numpy()
        keys = table[:, : self.key_count]
        order = np.lexsort(keys.T[::-1])
        is_new = np.diff(keys[order], axis=0, prepend=np.nan).any(1)
        return unstructured_to_structured(table[order[is_new]], self.row_type)

    def take(self) -> Rows:
        """Return every rank's rows, as `gathered` does, and reset the metric."""
        rows = self.gathered()
        self.reset()
        return rows

    def score(self, rows: Rows) -> dict[str, float]:
        """The scores of any rows, such as a baseline's. It changes nothing, and needs no other rank."""
        raise NotImplementedError

    def preds_and_target(self, rows: Rows) -> tuple[NDArray[Any], NDArray[np.integer]]:
        """What the further metrics of a task are called with."""
        raise NotImplementedError

    def compute(self) -> dict[str, Tensor]:
        scores = self.score(self.gathered())
        return {name: torch.tensor(value, dtype=torch.float64) for name, value in scores.items()}


class Outputs(KeyedMetric):
    """Gathers a net's outputs, where the next step needs those of several batches at once."""

    def update(self, **fields: Tensor) -> None:
        self.add(**fields)


def runs_of(rows: Rows, field: str) -> list[Rows]:
    """The rows, cut wherever `field` changes."""
    return np.split(rows, np.flatnonzero(np.diff(rows[field])) + 1) if len(rows) else []


def with_fields(rows: Rows, **fields: object) -> Rows:
    """A copy with other values in these fields."""
    changed = rows.copy()
    for name, values in fields.items():
        changed[name] = values
    return changed
