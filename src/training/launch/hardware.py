"""From the trainer's settings to this machine: devices, precision, and how a model is spread over ranks."""

from typing import Any

import torch
from lightning.pytorch.plugins import TorchSyncBatchNorm
from lightning.pytorch.strategies import DDPStrategy
from omegaconf import DictConfig
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from ...core.errors import ShotlabError
from ...features.devices import gpu_fault, has_bfloat16, prefer_gpu
from ...lightning_modules.base import Task

MIXED = "mixed"  # a precision of ours: the quickest that the device has


def on_gpu(trainer: DictConfig) -> bool:
    kind = trainer.accelerator
    return kind in ("gpu", "cuda") or (kind == "auto" and torch.cuda.device_count() > 0)


def ranks_per_node(trainer: DictConfig) -> int:
    available = torch.cuda.device_count()
    if on_gpu(trainer) and not available:
        raise ShotlabError("No CUDA device is available. Use trainer=cpu or trainer=ddp_cpu.")
    if trainer.devices in ("auto", -1):
        return available if on_gpu(trainer) else 1
    return trainer.devices if isinstance(trainer.devices, int) else len(trainer.devices)


def take_device(trainer: DictConfig, local_rank: int) -> int | None:
    """Start CUDA on this rank's GPU, before any data is read, and settle the precision. None is the CPU."""
    if not on_gpu(trainer):
        trainer.precision = "32-true" if trainer.precision == MIXED else trainer.precision
        return None
    index = local_rank if isinstance(trainer.devices, int | str) else int(trainer.devices[local_rank])
    if fault := gpu_fault(f"cuda:{index}"):
        raise ShotlabError(
            f"GPU {index} cannot be used: {fault} Set trainer.devices=[N], or use trainer=cpu."
        )
    torch.cuda.set_device(index)
    prefer_gpu(index)
    if trainer.precision == MIXED:
        trainer.precision = "bf16-mixed" if has_bfloat16(f"cuda:{index}") else "16-mixed"
    return index


def sync_batch_norms(model: nn.Module) -> nn.Module:
    """Synchronise the batch norms in training mode. timm's hold an activation, which torch's conversion would drop."""
    from timm.layers.norm_act import convert_sync_batchnorm

    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, _BatchNorm) and layer.training:
                setattr(parent, name, convert_sync_batchnorm(layer))  # type: ignore[no-untyped-call]
    return model


class SyncBatchNorms(TorchSyncBatchNorm):
    """Synchronises batch norms between GPU ranks. torch cannot do so on CPUs, whose ranks keep their own statistics."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled

    def apply(self, model: nn.Module) -> nn.Module:
        return sync_batch_norms(model) if self.enabled else model

    def revert(self, model: nn.Module) -> nn.Module:
        """Leave the model as it is: in evaluation, the synchronised layers act as the plain ones."""
        return model


class NoGradientDDP(DDPStrategy):
    """DDP without torch's wrapper, which refuses a model with no gradients. The ranks share only the data."""

    def configure_ddp(self) -> None:
        pass


def plugins_for(trainer: DictConfig) -> list[Any]:
    return [SyncBatchNorms(on_gpu(trainer))] if trainer.get("sync_batchnorm") else []


def strategy_for(trainer: DictConfig, model: Task) -> dict[str, Any]:
    """What replaces plain `ddp`, as an argument for the trainer."""
    strategy, ranks = trainer.get("strategy", "auto"), ranks_per_node(trainer) * trainer.num_nodes
    if strategy != "ddp" and (strategy != "auto" or ranks == 1):
        return {}
    if not any(weight.requires_grad for weight in model.parameters()):
        return {"strategy": NoGradientDDP()}
    # A net may have weights that no input reaches, as DINOv2's mask token. This setting also keeps DDP from
    # reordering its sums after the first step, which would round a resumed run's gradients differently.
    return {"strategy": DDPStrategy(find_unused_parameters=True)}
