"""A net, a loss, a schedule and a datamodule of one's own, for shotlab's scene task."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import DataLoader

from shotlab import detect_shots
from shotlab.datamodules.spec import DataSpec
from shotlab.features.weights import BackboneSpec
from shotlab.nets.boundary_net import BoundaryNet
from shotlab.scenes.extractor import ShotExtractor
from shotlab.video.source import Video

REACH = 3  # shots on each side of a boundary


class SceneTransformer(BoundaryNet):
    """A token holds the cosines between the shots around a boundary. Tokens attend to each other."""

    def __init__(self, shapes: Mapping[str, Sequence[int]], sequence: int, width: int, layers: int) -> None:
        super().__init__(sequence, margin=2 * REACH - 1)
        self.modalities = sorted(shapes)
        self.embed = nn.Linear(len(shapes) * (2 * REACH) ** 2, width)
        layer = nn.TransformerEncoderLayer(width, nhead=4, dim_feedforward=2 * width, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers)
        self.classify = nn.Linear(width, 1)

    def forward(self, shots: Mapping[str, Tensor]) -> Tensor:
        """`{modality: (batch, boundaries + margin, width)}` -> logits (batch, boundaries)."""
        cosines = []
        for name in self.modalities:
            centred = shots[name] - shots[name].mean(1, keepdim=True)
            around = functional.normalize(centred, dim=2).unfold(1, 2 * REACH, 1)
            cosines.append((around.mT @ around).flatten(2))
        logits: Tensor = self.classify(self.encoder(self.embed(torch.cat(cosines, dim=2))))
        return logits[..., 0]


class FocalLoss(nn.Module):
    """Cross-entropy that counts for less where the net is already right."""

    def __init__(self, gamma: float) -> None:
        super().__init__()
        self.gamma = gamma

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        entropy = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
        return torch.mean((1 - torch.exp(-entropy)) ** self.gamma * entropy)


def warm_up(optimizer: torch.optim.Optimizer, share: float, total_steps: int) -> LambdaLR:
    """The rate rises for a `share` of the steps, and then falls to zero. shotlab gives `total_steps`."""
    rising = share * total_steps
    return LambdaLR(
        optimizer, lambda step: min((step + 1) / rising, (total_steps - step) / (total_steps - rising))
    )


class VideoFolder(LightningDataModule):
    """`train/`, `val/` and `test/` hold videos. Beside each, a `.txt` lists the seconds at which scenes start."""

    task = "scenes"

    def __init__(self, root: str, backbone: Mapping[str, Any]) -> None:
        super().__init__()
        self.root = Path(root)
        self.extractor = ShotExtractor(BackboneSpec(**backbone), ("place", "colour"))
        self.films: dict[str, Any] = {}

    def setup(self, stage: str) -> None:
        for split in {"train", "val", "test"} - self.films.keys():
            videos = sorted((self.root / split).glob("*.mp4"))
            self.films[split] = [self.read(number, video) for number, video in enumerate(videos)]
        shapes = {name: list(rows.shape[1:]) for name, rows in self.films["train"][0]["shots"].items()}
        # The extractor's record goes into the checkpoint, so that `shotlab scenes` makes the same features.
        self.spec = DataSpec(shapes, extractor=self.extractor.record())

    def read(self, number: int, video: Path) -> dict[str, Any]:
        found = detect_shots(video)
        cuts_s = np.array([shot.start_s for shot in found.shots[1:]])
        labels = np.zeros(len(cuts_s), int)
        for start_s in np.loadtxt(video.with_suffix(".txt"), ndmin=1):
            labels[np.abs(cuts_s - start_s).argmin()] = 1
        edges = np.array([0, *(shot.end_frame for shot in found.shots)])
        shots = self.extractor.of_video(Video.at(video))
        return {
            "film": number,
            "name": video.stem,
            "shots": shots,
            "labels": labels,
            "edges": edges,
            "fps": found.fps,
        }

    def train_dataloader(self) -> DataLoader[Any]:
        return DataLoader(self.films["train"], batch_size=None, shuffle=True)

    def val_dataloader(self) -> DataLoader[Any]:
        return DataLoader(self.films["val"], batch_size=None)

    def test_dataloader(self) -> DataLoader[Any]:
        return DataLoader(self.films["test"], batch_size=None)
