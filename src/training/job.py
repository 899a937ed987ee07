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
from .assemble import assemble, check_config, drop_unwanted_batch_size
from .fit import fit_and_test
from .layout import check_run_folder
from .loggers import logger_configs
from .provenance import provenance_of
from .ranks import is_first_rank, started_as_rank, started_by_slurm
from .run_folder import Start
from .settings import flat


def run_job(config: DictConfig, folder: Path, overrides: dict[str, str], in_sweep: bool) -> float:
    """Train and test as `config` says, writing to `folder`. Returns the monitored validation score."""
    unresolved = flat(OmegaConf.to_container(config))
    OmegaConf.resolve(config)
    check_config(config)
    drop_unwanted_batch_size(config, overrides)
    logger_configs(config)
    check_run_folder(folder)
    ranks = _ranks(config.trainer)
    if config.trainer.num_nodes > 1 and not started_as_rank():
        raise ShotlabError(
            "Several nodes need a launcher. Add -m hydra/launcher=slurm, or start with srun or torchrun."
        )
    # Bad data fails here, once, before any rank starts or any file moves.
    parts = assemble(config)
    settings = flat(OmegaConf.to_container(config))
    provenance = provenance_of(overrides, unresolved, settings, parts.datamodule, parts.spec)
    start = run_folder.how_to_start(folder, config, provenance, in_sweep)
    if start is Start.FINISHED and not config.datamodule.get("predict_root"):
        messages.print(f"{folder} is finished, and is not run again.")
        if is_first_rank():
            run_folder.note_still_valid(folder)
        return run_folder.monitored_score(folder, config.monitor.metric)
    has_gradients = any(weight.requires_grad for weight in parts.model.parameters())
    if ranks * config.trainer.num_nodes > 1 and not has_gradients:
        raise ShotlabError(
            f"{parts.model.card.net['name']} has no gradients to share between ranks. Use trainer=cpu."
        )
    if started_by_slurm():
        _meet_other_ranks(config.trainer)
    if is_first_rank():
        run_folder.begin(folder, config, provenance, start)
    if ranks == 1 or started_as_rank():
        fit_and_test(config, folder, start, parts)
    else:
        del parts
        _spawn(config, folder, start, ranks)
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


def _spawn(config: DictConfig, folder: Path, start: Start, ranks: int) -> None:
    """Start the ranks ourselves. Lightning would rerun the command line, and with it a whole sweep."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    try:
        spawn(_run_rank, (config, folder, start, ranks, port), nprocs=ranks)
    except ProcessExitedException as error:
        raise ShotlabError(f"{folder}: a rank stopped ({error}). Run again with resume=true.") from None


def _run_rank(rank: int, config: Any, folder: Path, start: Start, ranks: int, port: int) -> None:
    os.environ.update(LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    torch.set_num_threads(max(torch.get_num_threads() // ranks, 1))
    with exit_on_error():
        check_config(config)  # it also finds modules that lie in the current folder
        fit_and_test(config, folder, start, assemble(config))
    torch.distributed.destroy_process_group()
