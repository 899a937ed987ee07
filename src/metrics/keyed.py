"""A base for metrics that need every item, once, whatever the batches and the ranks."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchmetrics import Metric


class KeyedMetric(Metric):
    """Collects rows of numbers whose first columns identify an item.

    A distributed sampler repeats items to fill its ranks, and may split a group between them. So
    rows are gathered from all ranks, sorted by key and made unique before anything is scored.
    """

    full_state_update = False
    is_differentiable = False
    higher_is_better = True
    rows: list[Tensor] | Tensor

    def __init__(self, key_columns: int, columns: int) -> None:
        super().__init__()
        self.key_columns, self.columns = key_columns, columns
        self.add_state("rows", default=[], dist_reduce_fx="cat")
        self.reset()

    def reset(self) -> None:
        super().reset()
        # A rank with no item must still offer a tensor of the right shape, or gathering hangs.
        self.rows = [torch.empty(0, self.columns, dtype=torch.float64, device=self.device)]

    def add(self, *columns: Tensor) -> None:
        """Add a row per item. Each argument is (items,) or (items, width)."""
        assert isinstance(self.rows, list)
        self.rows.append(
            torch.column_stack([part.detach().to(self.device, torch.float64) for part in columns])
        )

    def unique_rows(self) -> NDArray[np.float64]:
        """Every rank's rows in key order. All ranks must call this together."""
        with self.sync_context(should_sync=not self._is_synced, should_unsync=not self._is_synced):
            rows = (torch.cat(self.rows) if isinstance(self.rows, list) else self.rows).cpu().numpy()
        kept: NDArray[np.float64] = rows[np.unique(rows[:, : self.key_columns], axis=0, return_index=True)[1]]
        return kept


class Outputs(KeyedMetric):
    """A net's output for each item, for scores that need all items at once."""

    def __init__(self, width: int) -> None:
        super().__init__(key_columns=1, columns=1 + width)

    def update(self, item: Tensor, *outputs: Tensor) -> None:
        self.add(item, *outputs)

    def compute(self) -> Tensor:
        """(items, width), in the order of their numbers."""
        return torch.from_numpy(self.unique_rows()[:, 1:])

    def take(self) -> NDArray[np.float64]:
        """`compute`, then `reset`."""
        rows = self.unique_rows()[:, 1:]
        self.reset()
        return rows
