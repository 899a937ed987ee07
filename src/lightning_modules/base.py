"""What every task shares: a net sized from the data, its loss, its metrics, and a checkpoint that describes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.optim.lr_scheduler import ReduceLROnPlateau

from ..core.errors import ShotlabError
from ..core.files import Location, digest
from ..datamodules.spec import DataSpec
from ..features.weights import BackboneSpec
from ..metrics.further import FurtherMetric, further_scores
from ..metrics.keyed import KeyedMetric, Rows
from ..nets.checkpoint import NET_PREFIX, Card, Checkpoint, read_checkpoint
from ..nets.registry import Maker, build_net, describe_net, find_net
from .schedules import INTERVALS, MakeOptimizer, MakeScheduler, build_scheduler

Batch = dict[str, Any]
Loss = Callable[..., Tensor]
NetSource = Mapping[str, Any] | Checkpoint


class Task(LightningModule):
    """The base of all tasks. A subclass names its `task`, which must be its datamodule's, and implements the steps.

    Its validation and test steps update `self.metric`. docs/contracts.md gives each task's batches.

    Args:
        spec: what the datamodule declares. A checkpoint needs none.
        net: a `_target_` and its arguments, or a checkpoint that holds the net.
        optimizer: is called with the weights, and `scheduler` with the optimiser.
        scheduler_interval: `epoch` or `step`.
        loss: replaces the task's own.
        metrics: further ones, by name. Each is called with all predictions and targets of a split.
        settings: a subclass's own plain arguments. They become `hparams`, and are kept in checkpoints.

    Attributes:
        validated, tested: the metric's rows from the latest validation and the latest test.
    """

    task: ClassVar[str]
    net_base: ClassVar[type[nn.Module]] = nn.Module
    validated: Rows
    tested: Rows

    def __init__(
        self,
        spec: DataSpec | None,
        net: NetSource,
        optimizer: MakeOptimizer | None = None,
        scheduler: MakeScheduler | None = None,
        *,
        scheduler_interval: str = "epoch",
        loss: Loss | None = None,
        metrics: Mapping[str, FurtherMetric] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        if scheduler_interval not in INTERVALS:
            raise ShotlabError(f"model.scheduler_interval is {scheduler_interval!r}. Choose epoch or step.")
        self.hparams.update(settings or {})
        if isinstance(net, Checkpoint):
            net.check_task(self.task)
            self.card, self.net = net.card, net.build_net()
        else:
            assert spec is not None
            self.card = self.card_for(spec, net)
            self.net = build_net(self.card.net)
        self.card.check_net(self.net, self.net_base)
        self.make_optimizer = optimizer or torch.optim.Adam
        self.make_scheduler, self.scheduler_interval = scheduler, scheduler_interval
        self.further_metrics = {name: each for name, each in (metrics or {}).items() if each is not None}
        self.loss = loss or self.configure_losses()
        if not all(map(callable, [self.loss, *self.further_metrics.values()])):
            raise ShotlabError("model.loss and each of model.metrics must have a _target_, or be null.")
        with evaluating(self.net):
            self.metric = self.configure_metrics()
        self.seed = torch.initial_seed()

    def card_for(self, spec: DataSpec, net: Mapping[str, Any]) -> Card:
        """What a checkpoint of this net on this data says of itself."""
        described = describe_net(net)
        settings = described | self.net_arguments(spec, find_net(described["name"]))
        return Card(self.task, settings, spec.extractor, spec.demo, list(spec.classes), list(spec.seen))

    def carries_over(self) -> str | None:
        """Say why the net also works on another extractor's features, if it does."""
        return None

    def net_arguments(self, spec: DataSpec, kind: Maker) -> dict[str, Any]:
        """The net's arguments that follow from the data."""
        return {"shapes": spec.shapes}

    def configure_losses(self) -> Loss:
        """The task's own loss."""
        return nn.CrossEntropyLoss()

    def configure_metrics(self) -> KeyedMetric:
        """The task's metric. The net is in evaluation mode, so this may try it on an example."""
        raise NotImplementedError

    def check_output(self, output: object, shape: Sequence[int | None], meaning: str) -> Tensor:
        """Refuse a net that breaks the task's contract, before broadcasting hides it. None is any length."""
        if isinstance(output, Tensor) and output.ndim == len(shape):
            lengths = zip(shape, output.shape, strict=True)
            if all(wanted in (None, found) for wanted, found in lengths):
                return output
        given = f"the shape {list(output.shape)}" if isinstance(output, Tensor) else type(output).__name__
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise ShotlabError(
            f"The net {self.card.net['name']} returned {given}. It must return {meaning}, here [{wanted}]."
        )

    def entries(self, batch: Any, *keys: str) -> list[Any]:
        """These entries of a batch, or an error that says what the task reads."""
        if not isinstance(batch, Mapping) or not batch.keys() >= set(keys):
            given = ", ".join(batch) if isinstance(batch, Mapping) else type(batch).__name__
            raise ShotlabError(f"A batch for {self.task} must be a dict with {', '.join(keys)}. Got {given}.")
        return [batch[key] for key in keys]

    def parameter_groups(self) -> list[Any]:
        """What the optimiser is given: weights, or groups of them with settings of their own."""
        return [weight for weight in self.parameters() if weight.requires_grad]

    def configure_optimizers(self) -> OptimizerLRScheduler:
        optimizer = self.make_optimizer(self.parameter_groups())
        if self.make_scheduler is None:
            return optimizer
        scheduler = build_scheduler(self.make_scheduler, optimizer, self.scheduler_interval, self.trainer)
        return {"optimizer": optimizer, "lr_scheduler": scheduler}

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if not isinstance(scheduler, ReduceLROnPlateau):
            scheduler.step()

    def on_train_epoch_start(self) -> None:
        # Checkpoints hold no generator state. With this, a resumed run drops out the same units.
        torch.manual_seed(int(digest(self.seed, self.current_epoch, self.global_rank)[:15], 16))
        for optimizer in self.trainer.optimizers:
            for number, group in enumerate(optimizer.param_groups):
                self.log(f"train/lr_{number}" if number else "train/lr", float(group["lr"]), sync_dist=True)

    def on_train_epoch_end(self) -> None:
        # Lightning steps a plateau after the checkpoint is written, so a resumed run would miss that step.
        has_validated = (self.current_epoch + 1) % (self.trainer.check_val_every_n_epoch or 1) == 0
        for each in self.trainer.lr_scheduler_configs if has_validated else []:
            score = self.trainer.callback_metrics.get(each.monitor or "")
            if isinstance(each.scheduler, ReduceLROnPlateau) and score is not None:
                each.scheduler.step(score)

    def log_loss(self, loss: Tensor, batch_size: int) -> Tensor:
        """Log and return the mean of a training loss, so that a loss need not reduce."""
        loss = loss.mean()
        self.log(
            "train/loss",
            loss,
            prog_bar=True,
            on_step=False,
            on_epoch=True,
            batch_size=batch_size,
            sync_dist=True,
        )
        return loss

    def test_step(self, batch: Batch) -> None:
        self.validation_step(batch)

    def collect(self) -> Rows:
        """The metric's rows, from all ranks, at the end of a validation or a test."""
        return self.metric.take()

    def validation_loss(self, rows: Rows) -> Tensor | None:
        return None

    def on_validation_epoch_end(self) -> None:
        self.validated = self.collect()
        loss = self.validation_loss(self.validated)
        losses = {} if loss is None else {"loss": float(loss.mean())}
        self.log_scores("val", losses | self.score(self.validated))

    def on_test_epoch_end(self) -> None:
        self.tested = self.collect()
        self.log_scores("test", self.score(self.tested))

    def score(self, rows: Rows, metric: KeyedMetric | None = None) -> dict[str, float]:
        """The task's scores and the further ones, for the net's rows or a baseline's."""
        metric = self.metric if metric is None else metric
        scores = metric.score(rows)
        if self.further_metrics:
            scores |= further_scores(self.further_metrics, *metric.preds_and_target(rows))
        return scores

    def log_scores(self, split: str, scores: Mapping[str, float]) -> None:
        """Log scores that are already the same on every rank. The monitored one goes on the progress bar."""
        monitored = getattr(self.trainer.checkpoint_callback, "monitor", None)
        for name, value in scores.items():
            key = f"{split}/{name}"
            self.log(key, float(value), prog_bar=key == monitored, reduce_fx="max", sync_dist=True)

    def tensor(self, values: Any) -> Tensor:
        """A field of the metric's rows, as a loss takes it."""
        tensor = torch.from_numpy(values.copy()).to(self.device)
        return tensor.float() if tensor.is_floating_point() else tensor.long()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["shotlab"] = self.card.record()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Take the saved calibration, and require all the net's weights. A loss may differ, and keep its own state."""
        self.card = replace(self.card, calibration=Card.from_record(checkpoint["shotlab"]).calibration)
        saved = checkpoint["state_dict"]
        of_loss = {k: saved.get(k, v) for k, v in self.state_dict().items() if not k.startswith(NET_PREFIX)}
        checkpoint["state_dict"] = {k: v for k, v in saved.items() if k.startswith(NET_PREFIX)} | of_loss

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls, checkpoint_path: Location, map_location: Any = None, **arguments: Any
    ) -> Self:
        """Load the task, on the CPU by default. `arguments` replace saved settings, or give a loss and metrics.

        Unlike Lightning's own, it checks the file, and calls nothing that the file names.
        """
        for option in ("strict", "weights_only"):  # it is always both
            arguments.pop(option, None)
        checkpoint = read_checkpoint(Path(checkpoint_path))
        checkpoint.check_task(cls.task)
        saved = checkpoint.content.get(cls.CHECKPOINT_HYPER_PARAMS_KEY, {})
        task = cls(None, checkpoint, **saved | arguments)
        return task.to(map_location or "cpu")


def backbone_of(extractor: dict[str, Any] | None) -> BackboneSpec:
    """The backbone in an extractor's record, for batches that hold frames."""
    if not extractor:
        raise ShotlabError("Frames need a backbone. Give the datamodule's DataSpec an `extractor` record.")
    return BackboneSpec(extractor["backbone"]["source"], extractor["backbone"]["size"])


@contextmanager
def evaluating(net: nn.Module) -> Iterator[None]:
    """A context with no gradients and no dropout. Afterwards, each layer is in the mode that it was in."""
    modes = {layer: layer.training for layer in net.modules()}
    try:
        with torch.no_grad():
            net.eval()
            yield
    finally:
        for layer, training in modes.items():
            layer.training = training
