import json
import shutil

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score

from shotlab.core.errors import ShotlabError
from shotlab.datamodules.base import DataModule
from shotlab.formats.demo_sets import write_bbc, write_movienet
from shotlab.nets.checkpoint import load_net
from shotlab.training.launch.overrides import quote_path
from tests.support.pickles import RunsCode
from tests.support.runs import table, weights_of

SCENES = ("experiment=scenes", "datamodule=bbc", "trainer.max_epochs=4")
SMALL_LGSS = ("model.net.hidden=8", "model.net.channels=8", "trainer.max_epochs=2")
KEYS = {"test/AP", "test/mAP", "test/mIoU", "test/recall", "test/recall_3s", "test/F1"}


def scores_of(metrics):
    return {key: metrics[key] for key in KEYS}


@pytest.fixture(scope="module")
def run(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "l'été, a=b [1] #&"
    return folder, train(folder, *SCENES)


def test_a_run_folder_is_complete(run):
    folder, metrics = run
    assert set(metrics) >= KEYS
    assert metrics["demo"] is True
    assert {"chance", "training-free: cosine"} <= set(metrics["beside"])
    for name in (
        "config.yaml",
        "checkpoints/best.ckpt",
        "logs/version_0/metrics.csv",
        "test/timelines/01.png",
    ):
        assert (folder / name).stat().st_size
    assert "${" not in (folder / "config.yaml").read_text()
    assert json.loads((folder / "provenance.json").read_text())["versions"]["torch"].startswith("2.")


def saved_average_precision(folder):
    rows = table(folder / "test/predictions.csv")
    return average_precision_score([int(row["label"]) for row in rows], [float(row["score"]) for row in rows])


def test_the_saved_predictions_give_the_reported_score(run):
    folder, metrics = run
    assert len(table(folder / "test/predictions.csv")) == 3 * 79
    assert metrics["test/AP"] == pytest.approx(saved_average_precision(folder))


@pytest.mark.parametrize("trainer", ["cpu", "ddp_cpu"])
def test_a_checkpoint_scores_the_same_on_one_rank_and_two(run, train, tmp_path, trainer):
    folder, metrics = run
    again = train(
        tmp_path, *SCENES, "train=false", f"ckpt_path={folder}/checkpoints/best.ckpt", f"trainer={trainer}"
    )
    assert scores_of(again) == pytest.approx(scores_of(metrics), abs=1e-6)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_resumed_run_ends_with_the_same_weights(run, train, tmp_path, workers):
    train(tmp_path, *SCENES, "trainer.max_epochs=2", f"datamodule.num_workers={workers}")
    train(
        tmp_path, *SCENES, f"ckpt_path={tmp_path}/checkpoints/last.ckpt", f"datamodule.num_workers={workers}"
    )
    torch.testing.assert_close(weights_of(tmp_path), weights_of(run[0]), rtol=0, atol=0)


def test_a_reused_folder_keeps_the_earlier_run(run, train, tmp_path):
    shutil.copytree(run[0], tmp_path, dirs_exist_ok=True)
    train(tmp_path, *SCENES, "seed=1")
    torch.testing.assert_close(weights_of(tmp_path / "earlier-1"), weights_of(run[0]))
    assert not torch.equal(weights_of(tmp_path)["net.linear.weight"], weights_of(run[0])["net.linear.weight"])


@pytest.mark.parametrize(
    ("overrides", "modalities"),
    [
        ((), ["action", "audio", "cast", "place"]),
        (
            ("experiment=lgss", "model.net.fusion=attention", "datamodule.modalities=[place,audio]"),
            ["audio", "place"],
        ),
        (("experiment=lgss", "datamodule=bbc"), ["hsv", "vgg19"]),
    ],
)
def test_lgss_takes_its_branches_from_the_data_and_reports_what_it_predicts(
    train, tmp_path, overrides, modalities
):
    metrics = train(tmp_path, *SMALL_LGSS, *overrides)
    assert load_net(tmp_path / "checkpoints/best.ckpt", "scenes")[0].modalities == modalities
    assert metrics["test/AP"] == pytest.approx(saved_average_precision(tmp_path))


@pytest.mark.parametrize("overrides", [SMALL_LGSS, ("experiment=scenes", "trainer.max_epochs=2")])
def test_films_with_few_shots_or_no_boundary(train, tmp_path, overrides):
    root = tmp_path / "set"
    write_movienet(root, films=12, shots=30, shapes={"cast": (4,)})
    for film, shots in {0: 1, 1: 2, 2: 4, 8: 2, 9: 3, 10: 1, 11: 2}.items():
        name = f"demo{film:03}"
        (root / f"shot_movie318/{name}.txt").write_text("".join(f"{n}0 {n}9\n" for n in range(shots)))
        (root / f"label318/{name}.txt").write_text("".join(f"{n} 0\n" for n in range(shots - 1)))
        (root / f"cast_feat/{name}.pkl").unlink()
        np.save(root / f"cast_feat/{name}.npy", np.ones((shots, 4)))
    metrics = train(tmp_path / "run", *overrides, f"datamodule.root={root}")
    assert metrics["test/mAP"] is None  # undefined, not zero
    # Of the two test films, one is a single shot. The other's two shots are one scene, or are wrongly two halves.
    is_split = int(table(tmp_path / "run/test/predictions.csv")[0]["found"])
    assert metrics["test/mIoU"] == (0.5 if is_split else 1)


class OtherData(DataModule):
    task = "other"


def test_a_wrong_pairing_lists_the_right_ones(refusal):
    assert "datamodule=bbc|movienet" in refusal("datamodule._target_=tests.training.test_runs.OtherData")


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("experiment=nothing", "Available options"),
        ("sede=1", "Could not override 'sede'"),
        ("train=false", "Add ckpt_path"),
        ("datamodule.fold=3", "Choose from 0 to 2"),
        ("datamodule.modalities=[smell]", "Choose from vgg19, hsv"),
        ("+model.net.depth=3", "cannot be built"),
    ],
)
def test_a_bad_setting_gets_one_line(refusal, override, expected):
    assert expected in refusal("datamodule=bbc", override)


def test_a_checkpoint_of_another_net_is_refused(run, refusal):
    checkpoint = f"ckpt_path={run[0]}/checkpoints/best.ckpt"
    assert "its net has name scenes" in refusal(
        "train=false", checkpoint, "model.net._target_=shotlab.nets.lgss.LGSS"
    )
    assert "its net has hidden 32" in refusal(*SCENES, "train=false", checkpoint, "model.net.hidden=8")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda content, _: content["state_dict"].pop("net.linear.bias"), "do not fit"),
        (lambda content, _: content["shotlab"]["net"].update(name="os.system"), "no net called"),
        (lambda content, _: content["shotlab"].update(format=99), "Upgrade shotlab"),
        (lambda content, marker: content.update(extra=RunsCode(marker)), "not a shotlab checkpoint"),
    ],
)
def test_an_altered_checkpoint_is_refused(run, tmp_path, change, expected):
    content = torch.load(run[0] / "checkpoints/best.ckpt", weights_only=True)
    change(content, tmp_path / "ran")
    torch.save(content, tmp_path / "bad.ckpt")
    with pytest.raises(ShotlabError, match=expected):
        load_net(tmp_path / "bad.ckpt", "scenes")
    assert not (tmp_path / "ran").exists()


def test_commas_sweep_only_over_paths_that_exist(tmp_path):
    for name in ("a", "b", "c,d"):
        write_bbc(tmp_path / name, episodes=1, shots=3)
    a, b, whole = (tmp_path / name for name in ("a", "b", "c,d"))
    assert quote_path(f"datamodule.root={a},{b}", multirun=True) == f"datamodule.root='{a}','{b}'"
    assert quote_path(f"datamodule.root={whole}", multirun=True) == f"datamodule.root='{whole}'"
    assert quote_path("seed=1,2", multirun=True) == "seed=1,2"


def bbc_map(train, folder, root):
    settings = ("experiment=scenes", "datamodule=bbc", f"datamodule.root={root}")
    runs = [train(folder / str(fold), *settings, f"datamodule.fold={fold}") for fold in range(3)]
    return np.mean([[run["test/mAP"], run["beside"]["chance"]["mAP"]] for run in runs], axis=0)


def test_bbc_reaches_its_figure(data, train, tmp_path):
    assert bbc_map(train, tmp_path, data / "bbc")[0] >= 0.53


def test_bbc_with_moved_labels_falls_to_chance(data, train, tmp_path):
    random = np.random.default_rng(0)
    for episode in sorted((data / "bbc").iterdir()):
        copy = tmp_path / "set" / episode.name
        copy.mkdir(parents=True)
        for name in ("shots.txt", "features.npz"):
            (copy / name).symlink_to(episode / name)
        *starts, shots = map(int, (episode / "scenes.txt").read_text().split(","))
        moved = sorted(random.choice(np.arange(1, shots), len(starts) - 1, replace=False))
        (copy / "scenes.txt").write_text(",".join(map(str, [0, *moved, shots])))
    score, chance = bbc_map(train, tmp_path, tmp_path / "set")
    assert score == pytest.approx(chance, abs=0.025)


def test_grouping_is_shown_with_no_net_beside_it(run, train, tmp_path):
    untrained = train(tmp_path, *SCENES, "trainer.max_epochs=1", "model.optimizer.lr=0")["beside"]
    alone = "training-free: global grouping"
    assert untrained["with global grouping"] == untrained[alone] == run[1]["beside"][alone]
