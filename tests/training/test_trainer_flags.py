"""Lightning's common settings either work or get one line, and a run that diverges fails."""

import pytest
import torch

from tests.support.runs import SCENES, leaderboard, scores_of, table

PLATEAU = "+model.scheduler={_target_:torch.optim.lr_scheduler.ReduceLROnPlateau,patience:0,factor:0.5}"
WORKING = [
    "check_val_every_n_epoch=3",
    "check_val_every_n_epoch=null val_check_interval=3",
    "val_check_interval=0.5",
    "limit_val_batches=0",
    "limit_train_batches=0",
    "max_epochs=0",
    "max_steps=1",
    "max_epochs=-1 max_steps=3",
    "max_time='00:00:00:00'",
    "min_epochs=2 accumulate_grad_batches=2 gradient_clip_val=0.5",
    "fast_dev_run=true",
    "overfit_batches=1",
    "num_sanity_val_steps=2 enable_model_summary=true enable_progress_bar=false",
    "inference_mode=false reload_dataloaders_every_n_epochs=1 detect_anomaly=true",
    "precision=bf16-mixed",
]


def flags(text):
    return [f"++trainer.{each}" for each in text.split()]


def curve(folder, name):
    return [float(row[name]) for row in table(folder / "logs/version_0/metrics.csv") if row[name]]


@pytest.mark.parametrize("text", WORKING)
def test_a_setting_that_works_leaves_a_checkpoint_with_the_runs_scores(train, tmp_path, text):
    metrics = train(tmp_path / "run", *SCENES, *flags(text))
    start = "train=false", f"ckpt_path={tmp_path}/run/checkpoints/best.ckpt"
    assert scores_of(train(tmp_path / "again", *start, *flags(text))) == scores_of(metrics) != {}


@pytest.mark.parametrize(
    "text",
    ["enable_checkpointing=false", "barebones=true", "max_epoch=3", "precision=8", "val_check_interval=999"],
)
def test_a_setting_that_cannot_work_gets_one_line(refusal, text):
    assert "Lightning refuses" in refusal(*SCENES, *flags(text))


def test_weights_stay_in_float32(refusal):
    assert "float32" in refusal(*SCENES, "trainer.precision=64-true")


@pytest.mark.parametrize("text", ["check_val_every_n_epoch=2", "limit_val_batches=0", "max_steps=1"])
def test_a_head_that_needs_validation_videos_may_validate_less(train, tmp_path, text):
    assert train(tmp_path, "experiment=concepts_head", "trainer.max_epochs=2", *flags(text))["val/loss"] > 0


def test_patience_and_plateaus_count_validations(train, tmp_path):
    never_better = "monitor.mode=max", "monitor.patience=2", PLATEAU  # the loss falls
    train(tmp_path, *SCENES, *never_better, *flags("check_val_every_n_epoch=3 max_epochs=30"))
    assert curve(tmp_path, "train/lr") == pytest.approx([0.003] * 6 + [0.0015] * 3)
    assert [torch.load(tmp_path / f"checkpoints/{name}.ckpt")["epoch"] for name in ("best", "last")] == [2, 8]


def test_a_sweep_may_leave_the_test_alone(train, tmp_path):
    train(tmp_path, "-m", *SCENES, "model.optimizer.lr=0,0.01", *flags("limit_test_batches=0"))
    rows = leaderboard(tmp_path)
    assert [row["model.optimizer.lr"] for row in rows] == ["0.01", "0"]
    assert not any(key.startswith("test/") for key in rows[0])


@pytest.mark.parametrize(
    "cause", ["+model.loss._target_=tests.support.outside.NotFiniteLoss", "model.optimizer.lr=inf"]
)
def test_a_run_that_diverges_fails_and_saves_no_weights(refusal, cause):
    assert "not finite in epoch 1" in refusal(*SCENES, cause)


def test_a_search_goes_on_without_a_trial_that_diverged(train, tmp_path):
    (tmp_path / "search").mkdir()
    space = "{model.optimizer.lr: [.inf, 0.01]}"
    (tmp_path / "search/rates.yaml").write_text(f"{{trials: 5, parallel: 1, trial: null, space: {space}}}")
    with pytest.raises(SystemExit):
        train(tmp_path / "sweep", "-m", "-cd", tmp_path, *SCENES, "search=rates")
    rows = [(row["model.optimizer.lr"], row["finished"]) for row in leaderboard(tmp_path / "sweep")]
    assert len(rows) == 5
    assert (rows[0], rows[-1]) == (("0.01", "1"), ("inf", "0"))
    assert len(set(rows)) == 2
