"""What a datamodule declares about its data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class DataSpec:
    """What a task needs to know of a datamodule's data. Only `shapes` is required.

    Attributes:
        shapes: each input's shape per item, by name. The net is sized from them.
        classes: the names of what is predicted, where the task has any.
        extractor: the record of the extractor that made the features. With it, commands apply the checkpoint.
        identity: names the labels and folds, for a checkpoint that holds a model per fold.
        digest: changes whenever the labels or the features do, and not with the fold. If it is empty, the
            files that the datamodule's settings name are hashed.
        seen: a digest for each film or video that trains or validates.
        tested: the names of those that are tested, by digest. A checkpoint that has seen one is refused.
        left_out: the reason for each class that the data has, but that is not among `classes`.
        notes: what was left out or stood in for. They are kept with the scores.
        caption: what a reader must know of the test. It is printed with every table of the scores.
    """

    shapes: dict[str, list[int]]
    classes: tuple[str, ...] = ()
    extractor: dict[str, Any] | None = None
    demo: bool = False
    identity: str = ""
    digest: str = ""
    seen: tuple[str, ...] = ()
    tested: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    caption: str = ""
