"""Jobs on several nodes, each of which is a torchrun on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support.runs import TRAIN


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=180, explain=str):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.05)
    return result


def kill(process):
    """With all that it started, as a power cut would."""
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def slurm_variables(node, nodes):
    """What `srun --ntasks-per-node=1 torchrun` gives a node."""
    counts = dict.fromkeys(("SLURM_NTASKS", "SLURM_STEP_NUM_TASKS", "SLURM_NNODES"), str(nodes))
    place = {"SLURM_PROCID": str(node), "SLURM_NODEID": str(node), "SLURM_LOCALID": "0"}
    job = {"SLURM_JOB_ID": "7", "SLURM_JOB_NAME": "train", "SLURM_NODELIST": "localhost"}
    return counts | place | job | {"SLURM_NTASKS_PER_NODE": "1"}


@contextmanager
def torchrun(nodes, per_node, *overrides, under_srun=False):
    """Yields a process for each node."""
    meeting = f"--nnodes={nodes}", "--master-addr=127.0.0.1", f"--master-port={free_port()}"
    command = sys.executable, "-m", "torch.distributed.run", *meeting, f"--nproc-per-node={per_node}"
    started = [
        psutil.Popen(
            [*command, f"--node-rank={node}", "--", TRAIN[1], *map(str, overrides)],
            env=os.environ | (slurm_variables(node, nodes) if under_srun else {}),
            stdin=subprocess.DEVNULL,
        )
        for node in range(nodes)
    ]
    try:
        yield started
    finally:
        for node in started:
            kill(node)


def run_on_nodes(nodes, per_node, *overrides, under_srun=False):
    with torchrun(nodes, per_node, *overrides, under_srun=under_srun) as started:
        assert [node.wait(600) for node in started] == [0] * nodes
