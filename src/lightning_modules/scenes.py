"""Scene boundary classification."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from lightning.pytorch.utilities import move_data_to_device
from numpy.typing import NDArray
from torch import Tensor

from ..core.errors import ShotlabError
from ..core.vectors import Floats
from ..datamodules.spec import DataSpec
from ..formats.films import UNLABELLED
from ..metrics.keyed import Rows
from ..metrics.ranking import best_threshold
from ..metrics.scenes import SceneMetrics
from ..nets.boundary_net import BoundaryNet
from ..nets.registry import Maker
from ..scenes.cues import BOUNDARY_CUE_WIDTH
from ..scenes.net_input import as_trained, cached_cues, durations_of, rows_around
from .base import Batch, Loss, NetSource, Task
from .losses import boundary_loss


@dataclass(frozen=True)
class WholeFilm:
    """A batch that is one film, with defaults for what it leaves out. It stays on the CPU."""

    number: int
    name: str
    shots: dict[str, Floats]
    labels: NDArray[np.int64]
    edges: Floats
    fps: float
    given_cues: Floats | None

    @classmethod
    def of(cls, batch: Batch) -> Self:
        batch = move_data_to_device(batch, "cpu")  # DDP puts every tensor on the GPU
        shots = {name: np.asarray(rows, np.float32) for name, rows in batch["shots"].items()}
        count = len(next(iter(shots.values())))
        labels = np.asarray(batch.get("labels", np.full(count - 1, UNLABELLED)), np.int64)
        edges = np.asarray(batch.get("edges", np.arange(count + 1)), np.float64)
        if (labels.shape, edges.shape) != ((count - 1,), (count + 1,)):
            raise ShotlabError(
                f"A film of {count} shots needs {count - 1} labels and {count + 1} edges, but their shapes are "
                f"{list(labels.shape)} and {list(edges.shape)}. Give its DataLoader batch_size=None."
            )
        number = int(batch["film"])
        fps = float(batch.get("fps", np.nan)) if "edges" in batch else np.nan
        return cls(number, str(batch.get("name", number)), shots, labels, edges, fps, batch.get("cues"))

    def cues(self) -> Floats:
        if self.given_cues is not None:
            return np.asarray(self.given_cues)
        return cached_cues(self.shots, durations_of(self.edges, self.fps))


def best_scene_threshold(rows: Rows) -> float:
    return best_threshold(rows["scores"], rows["labels"]) if rows["labels"].any() else 0.5


class SceneTask(Task):
    """Class-weighted cross-entropy on boundaries.

    Args:
        class_weights: of "no boundary" and of "boundary", in the task's own loss.
        threshold: the score from which a boundary is found; None takes the best F1 on validation films.
    """

    task = "scenes"
    net_base = BoundaryNet
    net: BoundaryNet
    metric: SceneMetrics

    def __init__(
        self,
        spec: DataSpec | None,
        net: NetSource,
        class_weights: tuple[float, float] = (1.0, 1.0),
        threshold: float | None = None,
        **shared: Any,
    ) -> None:
        settings = {"class_weights": list(class_weights), "threshold": threshold}
        super().__init__(spec, net, settings=settings, **shared)
        if threshold is not None:
            self.net.threshold.fill_(threshold)

    def net_arguments(self, spec: DataSpec, kind: Maker) -> dict[str, Any]:
        if getattr(kind, "reads", None) == "cues":
            # Cues are only ever added at the end, and a net reads as many as there were when it was made.
            trained = self.card.net["shapes"].get("cues") if hasattr(self, "card") else None
            return {"shapes": {"cues": min(trained or [BOUNDARY_CUE_WIDTH], [BOUNDARY_CUE_WIDTH])}}
        if not spec.shapes:
            raise ShotlabError("The sets share no features of one width. Use model=scenes, which needs none.")
        return {"shapes": spec.shapes}

    def carries_over(self) -> str | None:
        return "It reads cues, which carry over." if self.net.reads == "cues" else None

    def configure_losses(self) -> Loss:
        return partial(boundary_loss, class_weights=self.hparams["class_weights"])

    def configure_metrics(self) -> SceneMetrics:
        length = self.net.sequence + self.net.margin
        example = {name: torch.ones(2, length, *shape) for name, shape in self.card.net["shapes"].items()}
        self.check_output(self.net(example), (2, self.net.sequence), "a logit for each boundary")
        return SceneMetrics()

    def forward(self, rows: dict[str, Tensor]) -> Tensor:
        logits: Tensor = self.net(as_trained(rows, self.card.net["shapes"]))
        return logits

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """Move a batch to the device, except a whole film, which may be large and moves a few windows at a time."""
        if isinstance(batch, dict) and "shots" in batch:
            return batch
        return super().transfer_batch_to_device(batch, device, dataloader_idx)

    def _film(self, batch: Batch, *further: str) -> tuple[WholeFilm, dict[str, Tensor]]:
        """The film, and the net's input for all of its boundaries."""
        self.entries(batch, "film", "shots", *further)
        film, shapes = WholeFilm.of(batch), self.card.net["shapes"]
        rows = {"cues": film.cues()} if self.net.reads == "cues" else dict(film.shots)
        if self.net.needs_every_modality:
            for name in shapes.keys() - rows.keys():
                rows[name] = np.zeros((len(film.labels) + 1, *shapes[name]), np.float32)
        wanted = as_trained({name: rows[name] for name in shapes if name in rows}, shapes)
        padded = rows_around(wanted, self.net.margin, 0, len(film.labels))
        return film, {name: torch.from_numpy(values) for name, values in padded.items()}

    def training_step(self, batch: Batch) -> Tensor:
        if "rows" in batch:
            rows, labels = self.entries(batch, "rows", "labels")
        else:
            film, whole = self._film(batch, "labels")
            windows, boundaries = self.net.windows(len(film.labels))
            rows = {name: values[windows].to(self.device) for name, values in whole.items()}
            labels = torch.tensor(film.labels)[boundaries].to(self.device)
        known = labels != UNLABELLED
        return self.log_loss(self.loss(self(rows)[known].float(), labels[known].float()), len(labels))

    def validation_step(self, batch: Batch) -> None:
        film, rows = self._film(batch, "labels")
        labels, edges = torch.tensor(film.labels), torch.tensor(film.edges)
        if (labels == UNLABELLED).any():
            raise ShotlabError(
                f"Film {film.name} has a label of -1. Every boundary is scored, so give 0 or 1."
            )
        self.metric.update(
            film=torch.full_like(labels, film.number),
            boundary=torch.arange(len(labels)),
            scores=self.net.score_film(rows),
            labels=labels,
            frames=torch.column_stack([edges[:-2], edges[1:-1], edges[2:]]),
            fps=torch.full_like(labels, film.fps, dtype=torch.float64),
        )

    def predict_step(self, batch: Batch) -> dict[str, Any]:
        film, rows = self._film(batch)
        scores = self.net.score_film(rows).cpu()
        return {
            "film": [film.name] * len(scores),
            "shot": torch.arange(len(scores)),
            "frame": torch.tensor(film.edges[1:-1]).long(),
            "score": scores,
            "found": scores >= self.threshold(),
        }

    def threshold(self) -> float:
        fixed = self.hparams["threshold"]
        return float(self.net.threshold if fixed is None else fixed)

    def collect(self) -> Rows:
        rows = self.metric.take()
        if self.trainer.state.fn == "fit":
            fixed = self.hparams["threshold"]
            self.net.threshold.fill_(best_scene_threshold(rows) if fixed is None else fixed)
        self.metric.threshold = self.threshold()
        return rows

    def validation_loss(self, rows: Rows) -> Tensor:
        logits = torch.from_numpy(rows["scores"].copy()).logit(1e-7).float().to(self.device)
        return self.loss(logits, self.tensor(rows["labels"]).float())
