"""One job: check the data, start its ranks, and return its score."""

import math
import os
import socket
from pathlib import Path
from typing import Any

import torch
from lightning.fabric.plugins.environments import SLURMEnvironment
from omegaconf import DictConfig, OmegaConf
from torch.multiprocessing.spawn import ProcessExitedException, spawn

from ..core.console import messages
from ..core.errors import ShotlabError, exit_on_error
from . import run_folder
from .assemble import assemble, check_pairing
from .fit import fit_and_test
from .ranks import is_first_rank, started_as_rank, started_by_slurm


def run_job(config: DictConfig, folder: Path) -> float:
    """Train and test as `config` says, writing to `folder`. Returns the monitored validation score."""
    check_pairing(config)
    OmegaConf.resolve(config)
    if config.resume and run_folder.is_finished(folder, config):
        messages.print(f"{folder} is finished, and is not run again.")
        return run_folder.monitored_score(folder, config.monitor.metric)
    ranks = _ranks(config.trainer)
    if config.trainer.num_nodes > 1 and not started_as_rank():
        raise ShotlabError(
            "Several nodes need a launcher. Add -m hydra/launcher=slurm, or start with srun or torchrun."
        )
    # Bad data fails here, once, before any rank starts or any file moves.
    datamodule, model = assemble(config)
    has_gradients = any(weight.requires_grad for weight in model.parameters())
    if ranks * config.trainer.num_nodes > 1 and not has_gradients:
        raise ShotlabError(
            f"{model.card.net['name']} has no gradients to share between ranks. Use trainer=cpu."
        )
    if started_by_slurm():
        _meet_other_ranks(config.trainer)
    if is_first_rank():
        run_folder.begin(folder, config)
    if ranks == 1 or started_as_rank():
        fit_and_test(config, folder, datamodule, model)
    else:
        del datamodule, model
        _spawn(config, folder, ranks)
    return run_folder.monitored_score(folder, config.monitor.metric) if is_first_rank() else math.nan


def _ranks(trainer: DictConfig) -> int:
    available = torch.cuda.device_count()
    on_gpu = trainer.accelerator in ("gpu", "cuda")
    if on_gpu and not available:
        raise ShotlabError("No CUDA device is available. Use trainer=cpu or trainer=ddp_cpu.")
    if trainer.devices in ("auto", -1):
        return available if on_gpu else 1
    return trainer.devices if isinstance(trainer.devices, int) else len(trainer.devices)


def _meet_other_ranks(trainer: DictConfig) -> None:
    """Connect before rank 0 does anything alone. If it then fails, the others do too, and do not wait for it."""
    slurm = SLURMEnvironment(auto_requeue=False)
    backend = "nccl" if trainer.accelerator in ("gpu", "cuda") else "gloo"
    address = f"tcp://{slurm.main_address}:{slurm.main_port}"
    torch.distributed.init_process_group(
        backend, address, rank=slurm.global_rank(), world_size=slurm.world_size()
    )


def _spawn(config: DictConfig, folder: Path, ranks: int) -> None:
    """Start the ranks ourselves. Lightning would rerun the command line, and with it a whole sweep."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    try:
        spawn(_run_rank, (config, folder, ranks, port), nprocs=ranks)
    except ProcessExitedException as error:
        raise ShotlabError(f"{folder}: a rank stopped ({error}). Run again with resume=true.") from None


def _run_rank(rank: int, config: Any, folder: Path, ranks: int, port: int) -> None:
    os.environ.update(LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    torch.set_num_threads(max(torch.get_num_threads() // ranks, 1))
    with exit_on_error():
        fit_and_test(config, folder, *assemble(config))
    torch.distributed.destroy_process_group()
