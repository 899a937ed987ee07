"""Every experiment, sweep and overlay in conf/ runs, and every model learns."""

import json

import pytest
import timm
import torch
from hydra import compose, initialize_config_module
from hydra.utils import get_class
from safetensors.torch import save_file

from shotlab.formats.demo_sets import write_demo_orders
from tests.support.runs import SCENES, leaderboard, options, small, table


def composed(*overrides):
    with initialize_config_module("shotlab.conf"):
        return compose("train", list(overrides), return_hydra_config=True)


# The score that must gain, by how much, and what else the demo data needs for that.
LEARNING = {
    "bassl": ("mAP", 0.2, ["trainer.max_epochs=8"]),
    "concepts": ("F1", 0.2, []),
    "concepts_head": ("mAP", 0.2, ["trainer.max_epochs=20"]),
    "concepts_published": ("F1", 0.2, []),
    "importance": ("kendall_tau", 0.3, ["trainer.max_epochs=10"]),
    "importance_published": (
        "kendall_tau",
        0.1,
        ["trainer.max_epochs=60", "callbacks=none", "monitor.metric=val/kendall_tau", "monitor.mode=max"],
    ),
    "lgss": ("mAP", 0.2, ["trainer.max_epochs=6", "datamodule.modalities=[place]"]),
    "lgss_small": ("mAP", 0.2, ["trainer.max_epochs=20", "datamodule.modalities=[place]"]),
    "scenes": ("mAP", 0.5, ["trainer.max_epochs=2"]),
    "shots": ("F1", 0.3, ["trainer.max_epochs=15", "datamodule.batch_size=1", "datamodule.reels=5"]),
    "siamese": ("micro_AP", 0.01, ["trainer.max_epochs=10"]),
    "siamese_published": ("micro_AP", 0.05, ["trainer.max_epochs=10", "model.optimizer.lr=1e-3"]),
    "trn": ("accuracy", 0.4, ["trainer.max_epochs=4"]),
    "trn_reference": ("accuracy", 0.3, ["trainer.max_epochs=10"]),
    "trn_retrieval": ("mAP_other_videos", 0.02, ["trainer.max_epochs=5"]),
}


@pytest.mark.parametrize("name", options("experiment"))
def test_training_beats_the_untrained_self_and_the_task_loads_back(train, tmp_path, name, request):
    score, gain, further = LEARNING[name]
    settings = *small(name), *further
    if name == "siamese":  # it starts as the whitening, which makes no mistake on the demo set
        settings = f"experiment={name}", *further, f"datamodule.root={request.getfixturevalue('data')}/copies"
    trained = train(tmp_path / "trained", *settings)
    config, checkpoint = composed(f"experiment={name}"), tmp_path / "trained/checkpoints/best.ckpt"
    task = get_class(config.model._target_).load_from_checkpoint(checkpoint)
    content = torch.load(checkpoint)
    torch.testing.assert_close(task.state_dict(), content["state_dict"], equal_nan=True)
    if "optimizer" in config.model:
        untrained = train(tmp_path / "untrained", *settings, "trainer.max_epochs=1", "model.optimizer.lr=0")
    else:
        content["state_dict"]["net.coefficients"].zero_()
        torch.save(content, tmp_path / "empty.ckpt")
        untrained = train(
            tmp_path / "untrained", *settings, "train=false", f"ckpt_path={tmp_path}/empty.ckpt"
        )
    assert trained[f"test/{score}"] >= untrained[f"test/{score}"] + gain


@pytest.mark.parametrize("name", options("sweep"))
def test_every_setting_of_a_ready_sweep_runs(train, tmp_path, name):
    grid = composed(f"sweep={name}").hydra.sweeper.params
    *settings, repeat = grid
    once = f"{repeat}={grid[repeat].split(',')[-1]}"
    train(tmp_path, f"sweep={name}", "-m", *small(name)[1:], once, "trainer.max_epochs=1")
    rows = leaderboard(tmp_path)
    assert len({tuple(row[key] for key in settings) for row in rows}) == 2 ** len(settings)
    assert {row["finished"] for row in rows} == {"1"}


def test_vgg19_from_a_folder(train, tmp_path):
    """Its weights are random, so this shows only that the architecture goes through our code."""
    with torch.device("meta"):
        shapes = timm.create_model("vgg19").state_dict()
    weights = {
        name: torch.randn(each.shape, dtype=torch.float16) * (2 / each[0].numel()) ** 0.5
        for name, each in shapes.items()
    }
    (folder := tmp_path / "vgg19").mkdir()
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(
        json.dumps({"architecture": "vgg19", "pretrained_cfg": timm.get_pretrained_cfg("vgg19").to_dict()})
    )
    write_demo_orders(tmp_path / "set", videos=3)
    settings = *small("trn"), "backbone=vgg19", f"backbone.source={folder}", "backbone.size=32"
    train(tmp_path / "run", *settings, f"datamodule.root={tmp_path}/set", "trainer.max_epochs=1")
    assert torch.load(tmp_path / "run/checkpoints/best.ckpt")["shotlab"]["net"]["shapes"] == {
        "features": [9, 512],
        "maps": [9, 512, 5, 5],
        "thumbnails": [9, 64, 64],
    }
    (folder / "model.safetensors").unlink()


MODELS = ["concepts", "concepts_head", "importance", "lgss", "scenes", "shots", "siamese", "trn"]


@pytest.mark.parametrize(
    "overlay", ["debug=fast", "+trainer.fast_dev_run=true", "+trainer.overfit_batches=1"]
)
@pytest.mark.parametrize("name", MODELS)
def test_debug_runs_finish_and_say_what_they_are(train, tmp_path, capsys, name, overlay):
    assert train(tmp_path, *small(name), overlay, "trainer.max_epochs=1")["about"]["debug"]
    assert "DEBUG" in capsys.readouterr().out


def test_a_limited_run_scores_its_baselines_on_the_same_films(train, tmp_path):
    metrics = train(tmp_path / "fast", *SCENES, "+trainer.fast_dev_run=true")
    train(tmp_path / "whole", *SCENES)
    (film,) = table(tmp_path / "fast/test/films.csv")
    shares = {(row["method"], row["unit"]): row["mAP"] for row in table(tmp_path / "whole/test/shares.csv")}
    assert metrics["beside"]["training-free: cosine"]["mAP"] == pytest.approx(
        float(shares["training-free: cosine", film["film"]])
    )


def test_overfitting_repeats_its_batches_and_profiling_leaves_a_profile(train, tmp_path):
    train(
        tmp_path / "fit",
        *small("lgss"),
        "debug=overfit",
        "datamodule.modalities=[place]",
        "trainer.max_epochs=30",
    )
    losses = [
        float(row["train/loss"])
        for row in table(tmp_path / "fit/logs/version_0/metrics.csv")
        if row["train/loss"]
    ]
    assert losses[-1] < losses[0] / 4
    train(tmp_path / "profile", "experiment=scenes", "debug=profile")
    assert "training_step" in (tmp_path / "profile/logs/fit-profile.txt").read_text()
