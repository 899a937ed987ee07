"""Against a real two-node SLURM on loopback, which the fixture starts."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
import torch

from shotlab import find_copies, index_videos
from tests.support import nodes
from tests.support.libraries import clip, save
from tests.support.nodes import free_port
from tests.support.runs import SCENES, TRAIN, leaderboard, metrics_of, scores_of
from tests.support.wandb_runs import offline_runs

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
KillWait=5
ReturnToService=2
# SLURM takes any name for that of a first node called localhost.
NodeName=other NodeAddr=127.0.0.1 Port={ports[2]} CPUs=4
NodeName=localhost NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=4
PartitionName=test Nodes=localhost,other Default=YES State=UP
"""
SHOTLAB = Path(sys.executable).with_name("shotlab")
SWEEP = (
    "-m",
    "experiment=scenes",
    "datamodule=bbc",
    "hydra/launcher=slurm",
    "hydra.launcher.cpus_per_task=1",
    "trainer.accelerator=cpu",
)


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


wait_for = partial(nodes.wait_for, explain=partial(output, "squeue", "--long"))


@pytest.fixture(scope="module", autouse=True)
def slurm():
    if not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "munged"))) or os.geteuid():
        pytest.skip("needs root, with slurmctld, slurmd, slurm-client and munge installed")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # a socket's path must be short
        folder.chmod(0o755)
        host, ports = socket.gethostname().split(".")[0], [free_port() for _ in range(3)]
        (folder / "slurm.conf").write_text(CONFIG.format(host=host, ports=ports, folder=folder))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", str(folder / "slurm.conf"))
        munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        for command in (
            ["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge],
            ["slurmctld", "-D", "-i"],
            ["slurmd", "-D", "-N", "localhost"],
            ["slurmd", "-D", "-N", "other"],
        ):
            stack.callback((daemon := stack.enter_context(subprocess.Popen(command))).terminate)
            wait_for((folder / "munge.socket").exists, 10)
            assert daemon.poll() is None
        wait_for(lambda: output("sinfo", "--noheader", "--format=%t") == "idle", 30)
        stack.callback(output, "scancel", "--partition=test")
        yield


def test_a_sweep_of_two_jobs_on_two_nodes_of_two_ranks(train, tmp_path):
    settings = "trainer=multi_node", "trainer.devices=2", "trainer.max_epochs=2", "seed=1,2"
    subprocess.run([*TRAIN, *SWEEP, *settings, f"hydra.sweep.dir={tmp_path}/sweep"], check=True, timeout=400)
    assert [row["finished"] for row in leaderboard(tmp_path / "sweep")] == ["2"]
    assert len(list(tmp_path.glob("sweep/.submitit/*/*_3_result.pkl"))) == 2  # each job's fourth rank
    best = next(tmp_path.glob("sweep/*/checkpoints/best.ckpt"))
    on_one = train(tmp_path / "one", *SCENES, "train=false", f"ckpt_path='{best}'")
    assert scores_of(metrics_of(best.parents[1])) == pytest.approx(scores_of(on_one), abs=1e-6)


def test_a_signalled_job_is_requeued_and_continues(train, tmp_path):
    settings = "trainer=ddp", "trainer.max_epochs=150", "callbacks=none"
    with subprocess.Popen(
        [*TRAIN, *SWEEP, *settings, "logger=wandb", f"hydra.sweep.dir={tmp_path}/sweep"]
    ) as sweep:
        try:
            (last,) = wait_for(lambda: list(tmp_path.glob("sweep/*/checkpoints/last.ckpt")))
            job = output("squeue", "--noheader", "--format=%i")
            output("scancel", "--signal=USR2", job)  # what SLURM sends ahead of the time limit
            wait_for(lambda: output("squeue", "--noheader", "--format=%t") == "PD")
            reached = torch.load(last)["epoch"]
            output("scontrol", "update", f"JobId={job}", "StartTime=now")  # in place of SLURM's pause
            assert sweep.wait(300) == 0
        finally:
            sweep.kill()
    run = last.parents[1]
    epochs = {
        line.split(",")[0] for line in (run / "logs/version_1/metrics.csv").read_text().splitlines()[1:]
    }
    assert min(int(epoch) for epoch in epochs if epoch) == reached + 1 < 150
    assert torch.load(last)["epoch"] == 149
    assert "test/mAP" in json.loads((run / "metrics.json").read_text())
    assert len({path.name for path in run.glob("logs/wandb/offline-run-*/*.wandb")}) == 1  # one W&B run
    assert len(offline_runs(run)) == 2  # in two parts


def test_indexing_as_a_job_array(tmp_path):
    save(tmp_path / "videos", **{f"v{n}": clip(n // 2)[:, :, :: 1 - n % 2 * 2] for n in range(6)})
    command = f"{SHOTLAB} index videos --library sharded --shard $SLURM_ARRAY_TASK_ID/2"
    subprocess.run(
        ["sbatch", "--wait", "--array=0-1", "--wrap", command], cwd=tmp_path, check=True, timeout=300
    )
    index_videos([tmp_path / "videos"], tmp_path / "whole")
    assert len(find_copies(tmp_path / "sharded").matches) == 3
    assert find_copies(tmp_path / "sharded", 0) == find_copies(tmp_path / "whole", 0)
