"""`ckpt_path` and `init_from`."""

import json
import shutil

import pytest
import torch

from shotlab.formats.demo_sets import write_movienet
from tests.support.runs import SCENES, SMALL_LGSS, scores_of, table, weights_of, write_films

LGSS = "model=lgss", *SMALL_LGSS, "trainer.max_epochs=2"
RECORD = {"backbone": {"source": "a/b", "size": 64, "weights": "1" * 24}, "modalities": ["place"]}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_films(tmp_path_factory.mktemp("set"), range(7))


@pytest.fixture(scope="module")
def run(train, root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    train(folder, *SCENES, f"datamodule.root={root}")
    return folder


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (["model.optimizer.lr=0.1"], "its own model.optimizer.lr=0.003, and would ignore 0.1"),
        (["model.optimizer._target_=torch.optim.SGD"], "its own model.optimizer._target_"),
        (
            ["+model.scheduler={_target_:torch.optim.lr_scheduler.StepLR,step_size:1}"],
            "its own model.scheduler",
        ),
        (["trainer.max_epochs=2"], "has trained 2 epoch(s) already"),
        (["datamodule.fold=1"], "was trained or validated on 2 of what this run tests"),
        (["datamodule.fold=1", "train=false"], "the scores would be too good"),
        (["init_from=other.ckpt"], "Give one of them"),
    ],
)
def test_a_checkpoint_is_not_continued_in_name_only(run, root, refusal, overrides, expected):
    start = f"datamodule.root={root}", f"ckpt_path={run}/checkpoints/last.ckpt", "trainer.max_epochs=4"
    assert expected in refusal(*SCENES, *start, *overrides)


def test_a_new_patience_counts(run, root, train, tmp_path):
    settings = *SCENES, f"datamodule.root={root}", "monitor.mode=max"  # the loss falls, so it never gains
    train(tmp_path / "first", *settings)
    start = f"ckpt_path={tmp_path}/first/checkpoints/last.ckpt"
    train(tmp_path / "on", *settings, start, "monitor.patience=3", "trainer.max_epochs=30")
    assert torch.load(tmp_path / "on/checkpoints/last.ckpt")["epoch"] == 3


def test_init_from_takes_the_weights_and_nothing_else(run, root, train, tmp_path, refusal):
    settings = *SCENES, f"datamodule.root={root}", f"init_from={run}/checkpoints/last.ckpt"
    train(tmp_path, *settings, "model.optimizer.lr=0", "trainer.max_epochs=1")
    torch.testing.assert_close(weights_of(tmp_path), weights_of(run))
    content = torch.load(tmp_path / "checkpoints/last.ckpt")
    assert (content["epoch"], content["optimizer_states"][0]["param_groups"][0]["lr"]) == (0, 0)
    assert "its net has hidden 32" in refusal(*settings, "model.net.hidden=4")
    assert "would be too good" in refusal(*settings, "datamodule.fold=1")


def test_weights_remember_what_they_started_from(run, root, train, tmp_path, refusal):
    other = write_films(tmp_path / "other", range(10, 17))
    train(tmp_path / "tuned", *SCENES, f"datamodule.root={other}", f"init_from={run}/checkpoints/last.ckpt")
    tested = f"datamodule.root={other}", f"datamodule.test_root={root}", "train=false"
    assert "too good" in refusal(*SCENES, *tested, f"ckpt_path={tmp_path}/tuned/checkpoints/best.ckpt")


def test_a_changed_checkpoint_is_evaluated_again(run, root, train, tmp_path):
    shutil.copy(run / "checkpoints/last.ckpt", tmp_path / "net.ckpt")
    settings = (
        *SCENES,
        f"datamodule.root={root}",
        "train=false",
        f"ckpt_path={tmp_path}/net.ckpt",
        "resume=true",
    )
    before, content = train(tmp_path / "run", *settings), torch.load(tmp_path / "net.ckpt")
    content["state_dict"]["net.linear.weight"] *= -1
    torch.save(content, tmp_path / "net.ckpt")
    assert train(tmp_path / "run", *settings)["test/mAP"] < before["test/mAP"] - 0.3


def test_features_of_another_extractor_are_refused_unless_the_net_reads_cues(
    train, tmp_path, refusal, capsys
):
    write_movienet(tmp_path / "set", films=6, shots=30, shapes={"place": (8,)})
    (record := tmp_path / "set/meta/extractor.json").write_text(json.dumps(RECORD))
    data = f"datamodule.root={tmp_path}/set"
    train(tmp_path / "lgss", *LGSS, data)
    train(tmp_path / "cues", "experiment=scenes", "trainer.max_epochs=1", data)
    evaluate = *LGSS, data, "train=false", f"ckpt_path={tmp_path}/lgss/checkpoints/best.ckpt"
    record.write_text(json.dumps(RECORD).replace("a/b", "a/moved"))
    train(tmp_path / "moved", *evaluate)
    record.write_text(json.dumps(RECORD).replace("1111", "2222"))
    assert "was trained on features of a/b at size 64 (weights 11111111)" in refusal(*evaluate)
    assert "was trained on features of a/b" in refusal(*evaluate, "train=true", "trainer.max_epochs=3")
    metrics = train(
        tmp_path / "again",
        "experiment=scenes",
        data,
        "train=false",
        f"ckpt_path={tmp_path}/cues/checkpoints/best.ckpt",
    )
    assert "It reads cues" in metrics["about"]["notes"][0]


@pytest.mark.parametrize("fusion", ["fixed", "attention"])
def test_a_checkpoint_is_tested_on_a_subset_of_its_modalities(root, train, tmp_path, fusion):
    settings = *LGSS, "datamodule=bbc", f"datamodule.root={root}", f"model.net.fusion={fusion}"
    train(tmp_path / "both", *settings)
    evaluate = *settings, "train=false", "datamodule.modalities=[hsv]"
    metrics = train(tmp_path / "hsv", *evaluate, f"ckpt_path={tmp_path}/both/checkpoints/best.ckpt")
    assert metrics["about"]["notes"] == ["the net reads hsv, vgg19, and is given only hsv."]
    # The same scores come from a net that has only that branch.
    content = torch.load(tmp_path / "both/checkpoints/best.ckpt")
    content["shotlab"]["net"] |= {"shapes": {"hsv": [24]}, "fusion": "fixed"}
    kept = {k: v for k, v in content["state_dict"].items() if "branches.0" in k or "threshold" in k}
    torch.save(content | {"state_dict": kept | {"net.weights": torch.ones(1)}}, tmp_path / "alone.ckpt")
    alone = train(tmp_path / "alone", *evaluate, "model.net.fusion=fixed", f"ckpt_path={tmp_path}/alone.ckpt")
    assert scores_of(metrics) == pytest.approx(scores_of(alone))
    scores = [
        [row["score"] for row in table(tmp_path / f"{name}/test/predictions.csv")] for name in ("both", "hsv")
    ]
    assert scores[0] != scores[1]
