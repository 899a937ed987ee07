"""Nets, losses and a datamodule as a user would write them, from docs/contracts.md alone."""

import time
from pathlib import Path

import numpy as np
import torch
from lightning import Callback, LightningDataModule
from torch import nn
from torch.utils.data import DataLoader

from shotlab.datamodules.spec import DataSpec
from shotlab.nets.boundary_net import BoundaryNet
from shotlab.nets.concept_nets import ConceptNet


class Distance(BoundaryNet):
    """It holds a tensor that is not among its weights, and a layer that its config gives it."""

    def __init__(self, shapes, activation=None, drop_path=0.0):
        super().__init__(sequence=16)
        self.modalities, self.activation = sorted(shapes), activation or nn.Identity()
        self.register_buffer("scale", torch.tensor(2.0), persistent=False)
        self.drop, self.linear = nn.Dropout(drop_path), nn.Linear(len(shapes), 1)

    def forward(self, shots):
        rows = [shots[name].flatten(2) for name in self.modalities]
        cosines = torch.stack([torch.cosine_similarity(each[:, 1:], each[:, :-1], dim=2) for each in rows], 2)
        return self.linear(self.drop(self.activation(self.scale * cosines)))[..., 0]


class OneTooMany(Distance):
    def forward(self, shots):
        return super().forward(shots)[..., None]


class Cuts(nn.Module):
    def __init__(self, shapes):
        super().__init__()
        self.linear = nn.Linear(shapes["cues"][0], 2)

    def forward(self, cues):
        return self.linear(cues[:, 24:-24])


class Projection(nn.Module):
    def __init__(self, shapes):
        super().__init__()
        self.linear = nn.Linear(shapes["maxima"][0], 64)

    def forward(self, maxima):
        return self.linear(maxima.mean(1))


class Recurrent(nn.Module):
    def __init__(self, shapes, classes):
        super().__init__()
        self.gru, self.linear = nn.GRU(shapes["features"][1], 8, batch_first=True), nn.Linear(8, classes)

    def forward(self, features):
        state = self.gru(features)[1][0]
        return self.linear(state), state


class Ranker(nn.Linear):
    def __init__(self, shapes):
        super().__init__(next(iter(shapes.values()))[0], 4)


class Linears(ConceptNet):
    def __init__(self, shapes, concepts):
        super().__init__(shapes, concepts)
        self.linear = nn.Linear(shapes["features"][1], self.grid[0] * self.grid[1])

    def forward(self, features):
        return self.linear(features).unflatten(1, self.grid)


class Constant(nn.Module):
    """A loss with a state, whose value shows that it was used."""

    def __init__(self):
        super().__init__()
        self.register_buffer("value", torch.tensor(7.0))

    def forward(self, outputs, targets):
        return 0 * outputs + self.value


def items(preds, target):
    return len(target)


def numpy_cosine(optimizer, total_steps):
    return torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: np.cos(step / total_steps))


class Rates(Callback):
    seen = []  # noqa: RUF012

    def on_train_batch_start(self, trainer, *_):
        self.seen.append(float(trainer.optimizers[0].param_groups[0]["lr"]))


class NpzFilms(LightningDataModule):
    """`<root>/<split>/*.npz`, with only the entries that a film must have."""

    task = "scenes"

    def __init__(self, root, batch_size=None):
        super().__init__()
        self.folder, self.batch_size = root, batch_size

    def setup(self, stage):
        self.spec = DataSpec({"place": [8]})

    def loader(self, split):
        arrays = map(np.load, sorted(Path(self.folder, split).glob("*.npz")))
        films = [
            {"film": n, "shots": {"place": a["place"]}, "labels": a["labels"]} for n, a in enumerate(arrays)
        ]
        return DataLoader(films, self.batch_size, shuffle=split == "train")

    def train_dataloader(self):
        return self.loader("train")

    def val_dataloader(self):
        return self.loader("val")

    def test_dataloader(self):
        return self.loader("test")


class NotFiniteLoss(nn.Module):
    """Its gradient is zero, so only the loss itself shows the fault."""

    def forward(self, logits, labels):
        return 0 * logits.mean() + float("nan")


class WaitFor(Callback):
    """Holds a run after its first epoch until the file `go` exists."""

    def __init__(self, go):
        self.go = Path(go)

    def on_train_epoch_start(self, trainer, pl_module):
        while trainer.current_epoch and not self.go.exists():
            time.sleep(0.05)


class SlowSVMs(Callback):
    """The second rank's fits take this much longer than the first one's."""

    def __init__(self, seconds):
        self.seconds = seconds

    def on_train_start(self, trainer, pl_module):
        from shotlab.lightning_modules import concepts

        fit = concepts.fit_svms
        concepts.fit_svms = lambda *given: (time.sleep(self.seconds * trainer.global_rank), fit(*given))[1]


class StallOnSecondRank(Callback):
    """The first rank is then left in a collective. Destroying its group would hang, as NCCL's can."""

    def on_train_epoch_start(self, trainer, pl_module):
        from shotlab.training.launch import ranks

        ranks.PATIENCE_AFTER_FAILURE_S = 1
        torch.distributed.destroy_process_group = lambda: time.sleep(600)
        time.sleep(600 * trainer.global_rank)
