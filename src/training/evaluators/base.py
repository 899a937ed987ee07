"""What an evaluator returns. It knows the data only through its loaders, so it serves any datamodule."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from torch.utils.data import DataLoader

from ...core.files import Table
from ...metrics.keyed import KeyedMetric, Rows

CHANCE_ROWS = 20_000  # chance is drawn again until it has been measured on this many rows


@dataclass(frozen=True)
class Baseline:
    """Another method on the net's test items.

    Attributes:
        draws: the net's rows with this method's outputs in them. The scores of several are averaged.
        metric: scores them, if the task's own does not, as with another threshold.
        only: the scores that mean something for it; by default all.
    """

    draws: Sequence[Rows]
    metric: KeyedMetric | None = None
    only: Sequence[str] | None = None


@dataclass(frozen=True)
class Evaluation:
    """The methods that a net is compared with, and what else the test shows.

    Attributes:
        unit: what was sampled independently, such as `film`. Intervals resample these.
        units: the name of each test row's unit: (rows,), or (rows, 2) for pairs.
        truth: each test row's label. With `units`, it tells one test set from another.
        others: scores to show that are not of the test items, by method.
        tables: saved as `<name>.csv`. Every task gives `predictions`.
        figures: saved as `<name>.png`.
        arrays: saved as `<name>.npz`.
        shown: the name of a table to print too.
    """

    unit: str
    units: NDArray[np.str_]
    truth: NDArray[Any]
    baselines: dict[str, Baseline]
    tables: Mapping[str, Table] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)
    arrays: dict[str, dict[str, Any]] = field(default_factory=dict)
    others: dict[str, dict[str, float]] = field(default_factory=dict)
    shown: str | None = None


def chance_draws(rows: Rows, most: int) -> range:
    return range(min(ceil(CHANCE_ROWS / max(len(rows), 1)), most))


def in_order(loader: Any) -> Iterator[Any]:
    """A loader's batches, unshuffled, and not only those of this rank."""
    if not isinstance(loader, DataLoader) or not hasattr(loader.dataset, "__getitem__"):
        batches: Iterator[Any] = iter(loader)
        return batches
    batch_size = loader.batch_size or getattr(loader.batch_sampler, "batch_size", None)
    return iter(DataLoader(loader.dataset, batch_size, collate_fn=loader.collate_fn))


def columns_of(
    batches: Any, keys: Sequence[str], items: NDArray[np.integer] | None = None
) -> dict[str, NDArray[Any]]:
    """The batches' entries for any of `keys`, each joined. With `items`, only the rows of these, in their order."""
    parts = defaultdict(list)
    for batch in batches:
        for key in {"item", *keys} & batch.keys():
            parts[key].append(np.asarray(batch[key]))
    columns = {key: np.concatenate(part) for key, part in parts.items()}
    if items is None:
        return columns
    order = columns["item"].argsort()
    chosen = order[columns["item"].searchsorted(items, sorter=order)]
    return {key: column[chosen] for key, column in columns.items()}


def names_of(columns: Mapping[str, NDArray[Any]], numbers: NDArray[np.integer]) -> NDArray[np.str_]:
    """The batches' `name`s or, if they have none, these numbers."""
    return columns.get("name", numbers).astype(str)


def table_of(**columns: Any) -> list[dict[str, object]]:
    """Rows from columns of one length. Truth values become 0 and 1, and a column of vectors becomes several."""
    plain: dict[str, NDArray[Any]] = {}
    for name, column in columns.items():
        values = np.asarray(column)
        values = values.astype(int) if values.dtype == bool else values
        plain |= (
            {f"{name}_{n}": each for n, each in enumerate(values.T)} if values.ndim == 2 else {name: values}
        )
    rows = zip(*(each.tolist() for each in plain.values()), strict=True)
    return [dict(zip(plain, row, strict=True)) for row in rows]
