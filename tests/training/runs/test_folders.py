"""A run never replaces a user's file, and never passes old results off as new."""

import importlib
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from shotlab import report_runs
from shotlab.training.runs.code import code_digests
from tests.support.runs import SCENES, leaderboard, weights_of, write_films


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "name",
    [
        "metrics.json",
        "config.yaml",
        "provenance.json",
        "checkpoints/best.ckpt",
        "logs/a",
        "test/a.csv",
        "predict/a",
    ],
)
@pytest.mark.parametrize("resume", ["false", "true"])
def test_a_users_folder_is_left_alone(train, tmp_path, capsys, name, resume):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"mine": 1}')
    before = files_in(tmp_path)
    with pytest.raises(SystemExit):
        train(tmp_path, *SCENES, f"resume={resume}")
    assert f"holds {name.split('/')[0]}, which shotlab did not write" in capsys.readouterr().err
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    "name", ["leaderboard.csv", "multirun.yaml", "trials/0.json", "0/job.json", "0/error.txt"]
)
def test_a_sweep_leaves_a_users_files_alone(train, tmp_path, capsys, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(SystemExit):
        train(tmp_path, "-m", *SCENES, "hydra.sweep.subdir=0")
    assert "which shotlab did not write" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"


def test_other_files_may_lie_beside_a_run_and_continuing_keeps_the_checkpoints(train, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    train(tmp_path, *SCENES)
    before = weights_of(tmp_path)
    train(tmp_path, *SCENES, "trainer.max_epochs=3", f"ckpt_path={tmp_path}/checkpoints/best.ckpt")
    torch.testing.assert_close(weights_of(tmp_path / "earlier-1"), before)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.fixture
def root(tmp_path):
    return write_films(tmp_path / "set", range(7))


def relabel(root):
    (root / "00/scenes.txt").write_text("0,11,40")


def refeature(root):
    np.savez(root / "01/features.npz", vgg19=np.ones((40, 48)), hsv=np.ones((40, 24)))


@pytest.mark.parametrize("change", [relabel, refeature, lambda root: write_films(root, [9])])
def test_resuming_after_the_data_changed_starts_afresh(train, root, tmp_path, capsys, change):
    settings = *SCENES, f"datamodule.root={root}", "resume=true"
    old = train(tmp_path / "run", *settings)
    change(root)
    new = train(tmp_path / "run", *settings)
    assert "Its data or labels have changed" in capsys.readouterr().err
    assert new == train(tmp_path / "fresh", *settings) != old
    assert json.loads((tmp_path / "run/earlier-1/metrics.json").read_text()) == old


def test_data_that_was_only_copied_again_is_the_same(train, root, tmp_path, capsys):
    settings = *SCENES, f"datamodule.root={root}", "resume=true"
    train(tmp_path / "run", *settings)
    shutil.copytree(root.rename(tmp_path / "moved"), root, copy_function=shutil.copyfile)
    train(tmp_path / "run", *settings)
    assert "is finished" in capsys.readouterr().err


@pytest.mark.parametrize("override", ["+trainer.gradient_clip_val=1", "trainer.max_epochs=1", "seed=1"])
def test_a_finished_run_does_not_answer_for_other_settings(train, tmp_path, capsys, override):
    train(tmp_path, *SCENES)
    with pytest.raises(SystemExit):
        train(tmp_path, *SCENES, "resume=true", override)
    assert f"holds a run with {override.strip('+').split('=')[0]}=" in capsys.readouterr().err


def test_old_and_new_jobs_never_share_a_row(train, root, tmp_path):
    sweep, settings = tmp_path / "sweep", ("-m", *SCENES, f"datamodule.root={root}")
    train(sweep, *settings, "seed=1,2")
    refeature(root)
    train(sweep, *settings, "seed=3")
    assert [(row["jobs"], row["older"]) for row in leaderboard(sweep)] == [("1", ""), ("2", "data")]
    assert [row.name for row in report_runs(sweep).tables[0].rows[:2]] == ["scenes", "scenes (older data)"]
    train(sweep, *settings, "seed=1,2,3")
    assert [row["jobs"] for row in leaderboard(sweep)] == ["3"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A repository with a loss in one module, which takes its weight from another."""
    folder = tmp_path / "project"
    (folder / "conf/experiment").mkdir(parents=True)
    (folder / "my_weight.py").write_text("WEIGHT = 1\n")
    (folder / "my_unused.py").write_text("")
    (folder / "my_loss.py").write_text(
        "def loss(logits, labels):\n    from my_weight import WEIGHT\n    return WEIGHT * (logits - labels) ** 2\n"
    )
    (folder / "conf/experiment/mine.yaml").write_text(
        "# @package _global_\ndefaults: [scenes, _self_]\nmodel: {loss: {_target_: my_loss.loss, _partial_: true}}\n"
    )
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Start"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield folder
    for name in ("my_loss", "my_weight"):
        sys.modules.pop(name, None)


def test_a_sweep_runs_again_after_the_users_code_or_config_changed(train, project, tmp_path, capsys):
    def is_run_again():
        sys.modules.pop("my_weight", None)
        train(tmp_path / "sweep", "-m", "-cd", "conf", "experiment=mine", *SCENES[1:])
        return "is not run again" not in capsys.readouterr().err

    assert is_run_again()
    (provenance,) = (json.loads(path.read_text()) for path in tmp_path.glob("sweep/*/provenance.json"))
    assert (
        provenance["project_commit"]
        == subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    )
    (project / "my_weight.py").write_text("# a comment\n\nWEIGHT = (1)\n")
    (project / "my_unused.py").write_text("UNUSED = 2\n")
    assert not is_run_again()
    (project / "my_weight.py").write_text("WEIGHT = 20\n")
    assert is_run_again()
    with (project / "conf/experiment/mine.yaml").open("a") as file:
        file.write("trainer: {gradient_clip_val: 0.1}\n")
    assert is_run_again()
    assert not is_run_again()
    assert [row["jobs"] for row in leaderboard(tmp_path / "sweep")] == ["1"]


def test_libraries_are_no_code_of_the_users_and_a_notebooks_class_is_never_reused(monkeypatch):
    assert code_digests([torch.nn.Tanh, json.loads]) == {}
    monkeypatch.setitem(sys.modules, "notebook", type(sys)("notebook"))
    first, second = (type("Net", (), {"__module__": "notebook"}) for _ in range(2))
    assert code_digests([first]) == code_digests([first]) != code_digests([second])


def test_a_library_installed_in_any_folder_is_no_code_of_the_users(tmp_path, monkeypatch):
    files = {
        "a_net.py": "def build():\n    import a_library, some_helpers.plain_folder\n",
        "some_helpers/__init__.py": "",
        "some_helpers/plain_folder/notes.txt": "",
        "a_library.py": "",
        "a_library-1.dist-info/RECORD": "a_library.py,,\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    build = importlib.import_module("a_net").build
    before = code_digests([build])
    (tmp_path / "a_library.py").write_text("VERSION = 2")
    assert code_digests([build]) == before
    (tmp_path / "some_helpers/__init__.py").write_text("VERSION = 2")
    assert code_digests([build]) != before


def test_the_files_of_an_outside_datamodule_are_hashed(train, tmp_path, capsys):
    def write(split, labels):
        (tmp_path / "films" / split).mkdir(parents=True, exist_ok=True)
        np.savez(tmp_path / "films" / split / "0.npz", place=np.eye(8), labels=labels)

    def is_run_again():
        settings = "-cd", tmp_path, "datamodule=npz", "model=scenes", "trainer.max_epochs=1", "resume=true"
        train(tmp_path / "films/run", *settings)  # the run's own files lie among the data
        return "is not run again" not in capsys.readouterr().err

    (tmp_path / "datamodule").mkdir()
    (tmp_path / "datamodule/npz.yaml").write_text(
        f"_target_: tests.support.outside.NpzFilms\nroot: {tmp_path}/films"
    )
    for split in ("train", "val", "test"):
        write(split, np.arange(7) % 2)
    assert is_run_again()
    assert not is_run_again()
    write("train", np.arange(7) // 6)
    assert is_run_again()
