"""The GPU trainers' own configs, on CPU ranks."""

import os
import subprocess
import sys

import pytest
import torch
from omegaconf import OmegaConf

from shotlab.lightning_modules.scenes import WholeFilm
from tests.support.nodes import kill, run_on_nodes, torchrun, wait_for
from tests.support.runs import SCENES, TRAIN, metrics_of, options, scores_of, small, weights_of

ON_CPU = "trainer.accelerator=cpu"
FINE_TUNED = "model.fine_tune=true", "+trainer.limit_train_batches=2", "+trainer.limit_val_batches=2"
JOBS = {name: small(name) for name in options("experiment")}
JOBS["lgss"] += ("model.net.fusion=attention",)
JOBS["trn"] += FINE_TUNED
ONE_OF_EACH_TASK = ("concepts", "concepts_head", "importance", "lgss", "shots", "siamese", "trn")
# DINOv2's mask token gets no gradient, so plain DDP would refuse the second step.
WITH_AN_UNUSED_WEIGHT = *JOBS["trn"], "backbone.source=facebook/dinov2-small", "backbone.size=28"


def as_one_sweep(jobs, folder):
    """Starting the ranks takes longer than a job. Each job's folder is `quick_` and its name."""
    (folder / "conf/experiment").mkdir(parents=True)
    for name, (experiment, *overrides) in jobs.items():
        settings = OmegaConf.from_dotlist([each.lstrip("+") for each in overrides])
        text = OmegaConf.to_yaml({"defaults": [experiment.split("=")[1], "_self_"], **settings})
        (folder / f"conf/experiment/quick_{name}.yaml").write_text(f"# @package _global_\n{text}")
    experiments = ",".join(f"quick_{name}" for name in jobs)
    places = f"hydra.sweep.dir={folder}", "hydra.sweep.subdir=${hydra:runtime.choices.experiment}"
    return "-m", "--config-dir", folder / "conf", f"experiment={experiments}", *places


@pytest.mark.parametrize(
    ("nodes", "trainer"),
    [
        # With the precision of a recent GPU.
        pytest.param(
            1,
            ["trainer=gpu", "trainer.devices=2", "trainer.precision=bf16-mixed"],
            marks=pytest.mark.thorough,
        ),
        (1, ["trainer=ddp"]),
        pytest.param(2, ["trainer=multi_node", "trainer.devices=1"], marks=pytest.mark.thorough),
    ],
    ids=["gpu", "ddp", "multi_node"],
)
def test_every_experiment_on_two_ranks(train, tmp_path, nodes, trainer):
    jobs = JOBS | ({"unused_weight": WITH_AN_UNUSED_WEIGHT} if nodes == 2 else {})
    if "trainer=ddp" in trainer:  # the other two cases have the variants of each task too
        jobs = {name: job for name, job in jobs.items() if name in ONE_OF_EACH_TASK}
    run_on_nodes(nodes, 2 // nodes, *as_one_sweep(jobs, tmp_path), *trainer, ON_CPU, "trainer.max_epochs=1")
    for name in jobs:
        job = tmp_path / f"quick_{name}"
        assert set(scores_of(metrics_of(job)).values()) != {None}, name
        assert all(weight.isfinite().all() for weight in weights_of(job).values()), name
        if "trainer=ddp" in trainer:
            on_one = train(
                tmp_path / name, *JOBS[name], "train=false", f"ckpt_path={job}/checkpoints/best.ckpt"
            )
            assert scores_of(on_one) == pytest.approx(scores_of(metrics_of(job)), abs=1e-5), name
        if name in ("concepts", "concepts_published") and nodes == 2:  # the ranks share out the same fits
            train(tmp_path / name, *JOBS[name])
            torch.testing.assert_close(weights_of(job), weights_of(tmp_path / name))


@pytest.mark.thorough
def test_two_nodes_of_two_ranks_score_as_one_process_and_survive_the_loss_of_a_node(train, tmp_path):
    job = (
        *SCENES[:2],
        "trainer=multi_node",
        "trainer.devices=2",
        ON_CPU,
        "callbacks=none",
        "trainer.max_epochs=12",
    )
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    run_on_nodes(2, 2, *job, f"hydra.run.dir={whole}")
    on_one = train(tmp_path / "one", *SCENES, "train=false", f"ckpt_path={whole}/checkpoints/best.ckpt")
    assert scores_of(metrics_of(whole)) == pytest.approx(scores_of(on_one), abs=1e-6)

    with torchrun(2, 2, *job, f"hydra.run.dir={killed}", under_srun=True) as (first, second):
        wait_for((last := killed / "checkpoints/last.ckpt").exists)
        kill(second)
        assert first.wait(120) != 0
    assert torch.load(last)["epoch"] < 11
    run_on_nodes(2, 2, *job, f"hydra.run.dir={killed}", "resume=true", under_srun=True)
    torch.testing.assert_close(weights_of(killed), weights_of(whole), rtol=0, atol=0)
    assert scores_of(metrics_of(killed)) == scores_of(metrics_of(whole))


@pytest.mark.gpu
@pytest.mark.parametrize("name", JOBS)
def test_mixed_precision(train, tmp_path, name):
    train(tmp_path, *JOBS[name], "trainer.max_epochs=1", "trainer=gpu")
    assert all(weight.isfinite().all() for weight in weights_of(tmp_path).values())


@pytest.mark.gpu
@pytest.mark.parametrize("workers", [0, 2])
def test_decord_beside_cuda(train, tmp_path, workers):
    settings = "experiment=siamese", "datamodule.augment=true", "trainer=gpu", "trainer.max_epochs=2"
    metrics = train(tmp_path, *settings, f"datamodule.num_workers={workers}")
    assert metrics["test/mAP"] > metrics["beside"]["chance"]["mAP"]


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["example", "concepts"])
def test_one_rank_of_ddp_on_nccl(tmp_path, name):
    """DDP moves all of a batch to the GPU, where the example's films cannot be read with NumPy."""
    job = JOBS.get(name) or ("-cd", "conf", "experiment=transformer", f"datamodule.root={tmp_path}/films")
    example = TRAIN[1].parent / "examples/scene_transformer"
    if name == "example":
        job += ("datamodule=video_folder",)
        subprocess.run([sys.executable, "make_films.py", tmp_path / "films"], cwd=example, check=True)
    on_nccl = "trainer=ddp", "trainer.devices=1", f"hydra.run.dir={tmp_path}/run"
    environment = os.environ | {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_FILE": str(tmp_path / "nccl.log")}
    subprocess.run([*TRAIN, *job, *on_nccl], cwd=example, env=environment, check=True)
    metrics = metrics_of(tmp_path / "run")
    assert metrics["test/mAP"] > metrics["beside"]["chance"]["mAP"] + 0.2
    assert "NCCL" in (tmp_path / "nccl.log").read_text()


def test_a_film_that_is_on_a_device_is_brought_back():
    class OnDevice(torch.Tensor):
        def __array__(self, *_, **__):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")

        def to(self, *_, **__):
            return self.as_subclass(torch.Tensor)

    rows, labels = torch.ones(3, 2).as_subclass(OnDevice), torch.tensor([0, 1]).as_subclass(OnDevice)
    film = WholeFilm.of({"film": 0, "shots": {"place": rows}, "labels": labels})
    assert (film.shots["place"].shape, film.labels.tolist()) == ((3, 2), [0, 1])


def with_callback(name, **arguments):
    settings = {"_target_": f"tests.support.outside.{name}"} | arguments
    return [f"+callbacks.own.{key}={value}" for key, value in settings.items()]


def test_ranks_wait_for_each_others_svms_outside_the_collective_timeout(train, tmp_path):
    slow = *with_callback("SlowSVMs", seconds=9), "collective_timeout_min=0.1"
    assert train(tmp_path, *JOBS["concepts"], "trainer=ddp_cpu", *slow)["test/mAP"] > 0.5


def test_a_rank_gives_up_after_the_collective_timeout_and_does_not_hang_in_leaving(tmp_path):
    stalled = *with_callback("StallOnSecondRank"), "collective_timeout_min=0.1"
    with torchrun(1, 2, *SCENES, "trainer=ddp_cpu", *stalled, f"hydra.run.dir={tmp_path}") as (node,):
        assert node.wait(120) == 1
    assert (tmp_path / "config.yaml").exists()


def test_several_nodes_need_a_launcher(refusal):
    assert "need a launcher" in refusal("trainer=multi_node", ON_CPU)
