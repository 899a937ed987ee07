"""Which process this is, and how the ranks of a job keep in step outside Lightning's own loops."""

import atexit
import itertools
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

from ...core.errors import ShotlabError, one_line

if TYPE_CHECKING:
    from lightning.fabric.plugins.environments import ClusterEnvironment
    from torch.distributed import Store

PATIENCE_S = 6 * 3600  # for a rank that is still at work, as the first is on the baselines
PATIENCE_AFTER_FAILURE_S = 30
POLL_S = 0.01


class FailedElsewhere(ShotlabError):
    """Raised on a rank that is well when another has failed."""


class RanksLost(BaseException):
    """Raised when the ranks are out of step, so that no further job can run. Its cause is this rank's error, if any."""


def cluster_environment() -> ClusterEnvironment:
    """The cluster environment as Lightning detects it, with two changes for SLURM.

    Lightning takes any process inside an allocation for one of SLURM's ranks, even if `srun` did not start
    it as one. And it would requeue a job, which is submitit's task.
    """
    from lightning.fabric.plugins import environments

    if environments.TorchElasticEnvironment.detect():
        return environments.TorchElasticEnvironment()
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
        try:
            return environments.SLURMEnvironment(auto_requeue=False)
        except RuntimeError as error:
            raise ShotlabError(one_line(error)) from None
    others = environments.LSFEnvironment, environments.MPIEnvironment
    return next((kind for kind in others if kind.detect()), environments.LightningEnvironment)()


def started_as_rank() -> bool:
    return cluster_environment().creates_processes_externally


def is_first_rank() -> bool:
    """Whether this process writes the run's files."""
    environment = cluster_environment()
    return (environment.global_rank(), environment.node_rank(), environment.local_rank()) == (0, 0, 0)


@dataclass
class Ranks:
    """A job's ranks, which meet in a key-value store. That takes no collective, so NCCL's timeout does not apply."""

    rank: int = 0
    count: int = 1
    store: Store | None = None
    in_step: bool = True  # whether all ranks have left the last block that they entered together
    meetings: Iterator[int] = field(default_factory=itertools.count)

    def exchange(self, value: Any, patience_s: float = PATIENCE_S) -> list[Any]:
        """Every rank's value, once all have given one."""
        if self.store is None:
            return [value]
        meeting = next(self.meetings)
        came, left = ([f"{meeting}/{step}/{rank}" for rank in range(self.count)] for step in ("came", "left"))
        try:
            self.store.set(came[self.rank], json.dumps(value))
            self._wait(came, patience_s)
            values = [json.loads(self.store.get(key)) for key in came]
            self.store.set(left[self.rank], "")
            if self.rank == 0:  # the store may end with it
                self._wait(left, patience_s)
        except RuntimeError, TimeoutError:
            raise RanksLost from None
        self.in_step = True
        return values

    def _wait(self, keys: list[str], patience_s: float) -> None:
        """Poll until the store has all the keys. Its own wait would hold up signals."""
        assert self.store is not None
        deadline = time.monotonic() + patience_s
        while not self.store.check(keys):
            if time.monotonic() > deadline:
                raise TimeoutError
            time.sleep(POLL_S)

    @contextmanager
    def together(self) -> Iterator[None]:
        """A block that all ranks leave at once. If it fails on one it fails on all, so a sweep can go on."""
        self.in_step = False
        try:
            yield
        except Exception as error:
            try:
                self.exchange(one_line(error) or repr(error), PATIENCE_AFTER_FAILURE_S)
            except RanksLost as lost:
                raise lost from error
            raise
        for rank, fault in enumerate(self.exchange(None)):
            if fault:
                raise FailedElsewhere(f"Rank {rank} failed: {fault}")


def join_ranks(per_node: int, nodes: int, gpu: int | None, timeout_min: float) -> Ranks:
    """Meet the other ranks of a job whose trainer has these settings."""
    environment = cluster_environment()
    if not environment.creates_processes_externally:
        return Ranks()
    environment.set_global_rank(environment.node_rank() * per_node + environment.local_rank())
    environment.set_world_size(per_node * nodes)  # launchers that know better ignore both
    if (started := environment.world_size()) != per_node * nodes:
        raise ShotlabError(
            f"{started} processes were started, but trainer.devices and trainer.num_nodes ask for {per_node} "
            f"on each of {nodes} node(s). Make them agree."
        )
    if started == 1:
        return Ranks()
    os.environ.update(MASTER_ADDR=environment.main_address, MASTER_PORT=str(environment.main_port))
    return _connect(environment.global_rank(), started, "gloo" if gpu is None else "nccl", timeout_min)


@cache
def _connect(rank: int, count: int, backend: str, timeout_min: float) -> Ranks:
    """Start the process group, once in a process. A sweep's jobs share it, and Lightning takes it as it finds it."""
    from torch import distributed

    store, _, _ = next(distributed.rendezvous("env://", rank, count))
    attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")  # torchrun's store outlives its workers
    group = distributed.PrefixStore(f"group {attempt}", store)
    timeout = timedelta(minutes=timeout_min)
    distributed.init_process_group(backend, store=group, rank=rank, world_size=count, timeout=timeout)
    ranks = Ranks(rank, count, distributed.PrefixStore(f"shotlab {attempt}", store))

    @atexit.register
    def leave() -> None:
        if ranks.in_step:  # otherwise another rank may be inside a collective, and this would hang
            distributed.destroy_process_group()

    return ranks
