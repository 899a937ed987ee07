"""One job: start its ranks, have each read the data and train, and return the score."""

import math
import os
import socket
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from multiprocessing import get_context
from multiprocessing.queues import SimpleQueue
from pathlib import Path

import torch
from omegaconf import DictConfig, OmegaConf
from torch.multiprocessing.spawn import ProcessExitedException, spawn

from ...core.cache.claims import sharing_work
from ...core.console import messages, silenced
from ...core.errors import ShotlabError
from ..assemble import assemble, check_config, drop_unwanted_batch_size, read_data
from ..fit import fit_and_test
from ..loggers import logger_configs, open_loggers
from ..runs import run_folder
from ..runs.earlier_runs import Basis, basis_of
from ..runs.layout import check_run_folder
from ..runs.lock import locked
from ..runs.provenance import provenance_of
from ..runs.run_folder import Start
from ..runs.settings import Settings, flat
from ..sweeps.jobs import record_job
from .failures import as_user_errors, exit_on_sigterm, lost_ranks_reported
from .hardware import ranks_per_node, take_device
from .ranks import FailedElsewhere, cluster_environment, is_first_rank, join_ranks, started_as_rank


@dataclass(frozen=True)
class RankJob:
    """What each rank of a job needs. `given` are the command line's overrides; `unresolved` are not interpolated."""

    basis: Basis
    folder: Path
    sweep: Path | None
    given: dict[str, str]
    unresolved: Settings


def run_job(composed: DictConfig, folder: Path, given: dict[str, str], sweep: Path | None = None) -> float:
    """Train and test as the config says, writing to `folder`. Returns the monitored validation score."""
    basis = basis_of(composed, folder, given, in_sweep=bool(sweep))
    config = basis.config
    job = RankJob(basis, folder, sweep, given, flat(OmegaConf.to_container(config)))
    OmegaConf.resolve(config)
    check_config(config)
    drop_unwanted_batch_size(config, given)
    logger_configs(config)
    per_node = ranks_per_node(config.trainer)
    if config.trainer.num_nodes > 1 and not started_as_rank():
        raise ShotlabError(
            "Several nodes need a launcher. Add -m hydra/launcher=slurm, or start with srun or torchrun."
        )
    if per_node == 1 or started_as_rank():
        _run_rank(job)
    else:
        _spawn(job, per_node)
    return run_folder.monitored_score(folder, config.monitor.metric) if is_first_rank() else math.nan


def _run_rank(job: RankJob) -> None:
    config = job.basis.config
    gpu = take_device(config.trainer, cluster_environment().local_rank())
    per_node = ranks_per_node(config.trainer)
    ranks = join_ranks(per_node, config.trainer.num_nodes, gpu, config.collective_timeout_min)
    is_first = ranks.rank == 0
    folder = Path(ranks.exchange(str(job.folder))[0])
    if folder != job.folder:  # it is named after the time, which differs from rank to rank
        with suppress(OSError):
            job.folder.rmdir()
    with ExitStack() as held, exit_on_sigterm(folder):
        with ranks.together():
            if is_first:
                held.enter_context(locked(folder))
                check_run_folder(folder)
                if job.sweep:
                    record_job(folder, config, job.given)
        # Bad data fails here, before any file moves. Each rank makes a part of what the cache lacks.
        with ranks.together(), sharing_work(), silenced(not is_first):
            data = read_data(config)
        with ranks.together():
            provenance = provenance_of(job.basis, job.unresolved, *data) if is_first else None
            chosen = provenance and run_folder.how_to_start(folder, config, provenance, bool(job.sweep)).name
        start = Start[ranks.exchange(chosen)[0]]
        if start is Start.FINISHED and not config.datamodule.get("predict_root"):
            if is_first:
                messages.print(f"{folder} is finished, and is not run again.")
                run_folder.note_still_valid(folder)
            return
        with ranks.together(), sharing_work(), silenced(not is_first):
            parts = assemble(config, *data, run_folder.checkpoints_to_resume(folder, config, start))
        with ranks.together():
            if provenance:
                if job.basis.source:
                    messages.print(f"Settings that you have not given are those of {job.basis.source}.")
                run_folder.begin(folder, config, provenance, start)
        with ranks.together(), open_loggers(config, folder, job.sweep) as loggers:
            fit_and_test(config, folder, start, parts, loggers)


def _spawn(job: RankJob, ranks: int) -> None:
    """Start the ranks ourselves. Lightning would rerun the command line, and with it a whole sweep."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    faults = get_context("spawn").SimpleQueue()
    try:
        spawn(_run_spawned, (job, ranks, port, faults), nprocs=ranks)
    except ProcessExitedException as error:
        stopped = ShotlabError(f"{job.folder}: a rank stopped ({error}). Run again with resume=true.")
        raise (stopped if faults.empty() else faults.get()) from None


def _run_spawned(rank: int, job: RankJob, ranks: int, port: int, faults: SimpleQueue[Exception]) -> None:
    """Run one rank, in the environment that torchrun would give it. A user's error goes into `faults`."""
    place = {"RANK": rank, "LOCAL_RANK": rank, "GROUP_RANK": 0}
    sizes = {"WORLD_SIZE": ranks, "LOCAL_WORLD_SIZE": ranks}
    rendezvous = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "TORCHELASTIC_RUN_ID": "shotlab"}
    os.environ.update({name: str(value) for name, value in (place | sizes | rendezvous).items()})
    torch.set_num_threads(max(torch.get_num_threads() // ranks, 1))
    try:
        with lost_ranks_reported(), as_user_errors():
            _run_rank(job)
    except FailedElsewhere:
        pass  # that rank reports it
    except (ShotlabError, OSError) as error:
        faults.put(error)
        sys.exit(1)
