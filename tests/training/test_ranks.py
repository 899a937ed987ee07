"""Every neural experiment, on two ranks and in mixed precision."""

import pytest
import torch

EXPERIMENTS = {
    "lgss": [
        "model.net.hidden=8",
        "model.net.channels=8",
        "model.net.fusion=attention",
        "datamodule.batch_size=16",
    ],
    "scenes": [],
    "shots": ["datamodule.root=demo", "datamodule.reels=2"],
    "siamese": ["model.net.layers=[32,16]", "datamodule.batch_size=8"],
    "trn": [
        "datamodule.frames=8",
        "backbone.size=64",
        "model.fine_tune=true",
        "+trainer.limit_train_batches=2",
    ],
    "importance": [],
    "concepts_head": [],
}


def scores_of(metrics):
    return {key: value for key, value in metrics.items() if key.startswith("test/")}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_two_ranks_write_a_checkpoint_that_scores_the_same_on_one(train, tmp_path, name):
    settings = f"experiment={name}", *EXPERIMENTS[name], "trainer.max_epochs=2"
    on_two = train(tmp_path / "two", *settings, "trainer=ddp_cpu")
    on_one = train(
        tmp_path / "one", *settings, "train=false", f"ckpt_path={tmp_path}/two/checkpoints/best.ckpt"
    )
    assert scores_of(on_one)
    assert scores_of(on_one) == pytest.approx(scores_of(on_two), abs=1e-5)


@pytest.mark.parametrize(
    "trainer",
    [pytest.param(["trainer=gpu"], marks=pytest.mark.gpu), ["trainer.precision=bf16-mixed"]],
    ids=["gpu", "cpu"],
)
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_mixed_precision(train, tmp_path, name, trainer, monkeypatch):
    if name == "lgss" and "trainer=gpu" not in trainer:  # oneDNN has no bfloat16 LSTM for most CPUs
        monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)
    frozen = ["model.fine_tune=false"] if name == "trn" and "trainer=gpu" not in trainer else []
    train(tmp_path, f"experiment={name}", *EXPERIMENTS[name], *frozen, "trainer.max_epochs=1", *trainer)
    assert all(
        weight.isfinite().all()
        for weight in torch.load(tmp_path / "checkpoints/last.ckpt")["state_dict"].values()
    )


@pytest.mark.gpu
@pytest.mark.parametrize("workers", [0, 2])
def test_decord_beside_cuda(train, tmp_path, workers):
    settings = "experiment=siamese", "datamodule.augment=true", "trainer=gpu", "trainer.max_epochs=2"
    metrics = train(tmp_path, *settings, f"datamodule.num_workers={workers}")
    assert metrics["test/mAP"] > metrics["beside"]["chance"]["mAP"]


def test_what_cannot_run_is_refused(refusal):
    assert "no gradients to share" in refusal("experiment=concepts", "trainer=ddp_cpu")
    assert "need a launcher" in refusal("trainer=ddp_cpu", "trainer.num_nodes=2")
