"""Against a real two-node SLURM on loopback, which the fixture starts."""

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
from tests.support.runs import SCENES, TRAIN, leaderboard, metrics_of, scores_of, table, weights_of
from tests.support.wandb_runs import offline_runs
from tests.support.wandb_server import KEY, run_wandb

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
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=test Nodes=localhost,other Default=YES State=UP GraceTime=60
PartitionName=hasty Nodes=localhost,other State=UP
PartitionName=urgent Nodes=localhost,other State=UP PriorityTier=2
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
        stack.callback(output, "scancel", "--me")
        yield


def test_a_sweep_of_two_jobs_on_two_nodes_of_two_ranks(train, tmp_path):
    settings = "trainer=multi_node", "trainer.devices=2", "trainer.max_epochs=2", "seed=1,2"
    subprocess.run([*TRAIN, *SWEEP, *settings, f"hydra.sweep.dir={tmp_path}/sweep"], check=True, timeout=400)
    assert [row["finished"] for row in leaderboard(tmp_path / "sweep")] == ["2"]
    assert len(list(tmp_path.glob("sweep/.submitit/*/*_3_result.pkl"))) == 2  # each job's fourth rank
    best = next(tmp_path.glob("sweep/*/checkpoints/best.ckpt"))
    on_one = train(tmp_path / "one", *SCENES, "train=false", f"ckpt_path='{best}'")
    assert scores_of(metrics_of(best.parents[1])) == pytest.approx(scores_of(on_one), abs=1e-6)


def time_runs_out(job):
    output("scancel", "--signal=USR2", job)  # what SLURM sends ahead of the time limit


def an_urgent_job_comes(job):
    output("sbatch", "--partition=urgent", "--nodes=2", "--exclusive", "--output=/dev/null", "--wrap=true")


@pytest.mark.parametrize(
    ("interrupt", "trainer", "partition"),
    [
        (time_runs_out, "ddp", "test"),
        (an_urgent_job_comes, "cpu", "test"),  # SIGTERM comes a minute ahead, and kills the loader's worker
        pytest.param(an_urgent_job_comes, "ddp", "test", marks=pytest.mark.thorough),
        pytest.param(an_urgent_job_comes, "ddp", "hasty", marks=pytest.mark.thorough),
    ],
)
def test_an_interrupted_job_is_requeued_and_ends_with_an_unbroken_runs_weights(
    train, tmp_path, interrupt, trainer, partition
):
    settings = f"trainer={trainer}", "trainer.max_epochs=100", "callbacks=none", "datamodule.num_workers=1"
    place = f"hydra.launcher.partition={partition}", f"hydra.sweep.dir={tmp_path}/sweep"
    with subprocess.Popen([*TRAIN, *SWEEP, *settings, "logger=wandb", *place]) as sweep:
        try:
            (last,) = wait_for(lambda: list(tmp_path.glob("sweep/*/checkpoints/last.ckpt")))
            interrupt(job := output("squeue", "--noheader", "--format=%i"))
            wait_for(lambda: output("squeue", "--noheader", "--format=%t", f"--jobs={job}") == "PD", 50)
            reached = torch.load(last)["epoch"]
            output("scontrol", "update", f"JobId={job}", "StartTime=now")  # in place of SLURM's pause
            assert sweep.wait(300) == 0
        finally:
            sweep.kill()
    run = last.parents[1]
    assert min(int(row["epoch"]) for row in table(run / "logs/version_1/metrics.csv")) == reached + 1 < 100
    unbroken = train(tmp_path / "unbroken", *SCENES, *settings, "trainer.accelerator=cpu")
    torch.testing.assert_close(weights_of(run), weights_of(tmp_path / "unbroken"), rtol=0, atol=0)
    assert scores_of(metrics_of(run)) == scores_of(unbroken)
    assert len({path.name for path in run.glob("logs/wandb/offline-run-*/*.wandb")}) == 1  # one W&B run
    assert len(parts := offline_runs(run)) == 2  # in two parts
    assert sum(len(part["history"].get("train/loss", [])) for part in parts) >= 99


def test_a_cancelled_job_stays_cancelled_and_leaves_the_others_to_finish(tmp_path):
    hold = "+callbacks.hold._target_=tests.support.outside.WaitFor", f"+callbacks.hold.go={tmp_path}/go"
    settings = *hold, "seed=1,2", "trainer.max_epochs=2", f"hydra.sweep.dir={tmp_path}/sweep"
    with subprocess.Popen(
        [*TRAIN, *SWEEP, *settings], cwd=TRAIN[1].parent, stderr=subprocess.PIPE, text=True
    ) as sweep:
        try:
            wait_for(lambda: len(list(tmp_path.glob("sweep/*/checkpoints/last.ckpt"))) == 2)
            first, second = sorted(output("squeue", "--noheader", "--format=%i").split())
            output("scancel", first)
            wait_for(lambda: output("squeue", "--noheader", "--format=%i") == second)
            with pytest.raises(
                subprocess.TimeoutExpired
            ):  # submitit gives a dead job's result 15 s to appear
                sweep.wait(35)
            (tmp_path / "go").touch()
            assert "1 of 2 jobs did not finish" in sweep.communicate(timeout=120)[1]
        finally:
            sweep.kill()
    assert [(row["finished"], row["jobs"]) for row in leaderboard(tmp_path / "sweep")] == [("1", "2")]


def test_wandb_agents_as_a_job_array(wandb_host, tmp_path, monkeypatch):
    run_wandb("login", KEY)
    run_wandb("sweep", TRAIN[1].parent / "examples/wandb_sweep.yaml")
    monkeypatch.setenv("PATH", f"{SHOTLAB.parent}{os.pathsep}{os.environ['PATH']}")
    agent = "wandb agent --count 1 team/shotlab/sweep"
    subprocess.run(["sbatch", "--wait", "--array=1-2", "--wrap", agent], check=True, timeout=300)
    assert wandb_host.exit_codes == {"trial0": 0, "trial1": 0}
    losses = {metrics_of(folder)["val/loss"] for folder in tmp_path.glob("runs/*/*")}
    assert {summary["val/loss"] for summary in wandb_host.summaries.values()} == losses


def test_indexing_as_a_job_array(tmp_path):
    save(tmp_path / "videos", **{f"v{n}": clip(n // 2)[:, :, :: 1 - n % 2 * 2] for n in range(6)})
    command = f"{SHOTLAB} index videos --library sharded --shard $SLURM_ARRAY_TASK_ID/2"
    subprocess.run(
        ["sbatch", "--wait", "--array=0-1", "--wrap", command], cwd=tmp_path, check=True, timeout=300
    )
    index_videos([tmp_path / "videos"], tmp_path / "whole")
    assert len(find_copies(tmp_path / "sharded").matches) == 3
    assert find_copies(tmp_path / "sharded", 0) == find_copies(tmp_path / "whole", 0)
