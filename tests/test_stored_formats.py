"""What each released format stored must open, whole, for ever. The files in `stored/` are never made again."""

import json
import shutil
from importlib.resources import files
from pathlib import Path

import pytest
import torch
from hydra.utils import get_class
from omegaconf import OmegaConf

from shotlab import detect_scenes, export_decisions, find_copies, find_video, index_videos, list_videos
from shotlab.copies.opening import open_library
from shotlab.copies.template_search import reviewed_hits
from shotlab.copies.templates import saved_templates
from shotlab.nets.checkpoint import load_net
from shotlab.nets.registry import NETS
from tests.support.libraries import clip, save

STORED = Path(__file__).parent / "stored/format-1"


@pytest.mark.parametrize("name", NETS)
def test_a_checkpoint_gives_the_outputs_that_it_gave(name):
    """Each holds a small net with random weights, and under `example` an input and its output."""
    content = torch.load(STORED / f"{name}.ckpt", weights_only=True)
    net, _ = load_net(STORED / f"{name}.ckpt", content["shotlab"]["task"])
    given, expected = content["example"]
    torch.testing.assert_close(net(given), expected, atol=1e-4, rtol=1e-4)


def test_a_run_is_evaluated_continued_and_applied(train, tmp_path):
    job = "experiment=scenes", "datamodule=bbc", "model.net.hidden=4", f"ckpt_path={STORED / 'run/last.ckpt'}"
    then = json.loads((STORED / "run/metrics.json").read_text())
    assert train(tmp_path / "tested", *job, "train=false")["test/AP"] == pytest.approx(
        then["test/AP"], abs=1e-3
    )
    assert train(tmp_path / "continued", *job, "trainer.max_epochs=3")["val/loss"] < then["val/loss"]
    assert len(detect_scenes(save(tmp_path, v=clip(1))[0], 2, STORED / "run/last.ckpt").scenes) == 2


def test_a_library_keeps_its_matches_templates_and_decisions(tmp_path):
    """It holds `clip(1)` as a, its mirror image as b, `clip(2)` as c, and a template from c at 3 s."""
    library = shutil.copytree(STORED / "library", tmp_path / "library")
    assert [file.path.stem for file in list_videos(library)] == ["a", "b", "c"]
    (match,) = find_copies(library).matches
    assert (match.a.stem, match.b.stem, match.kind, match.decision) == ("a", "b", "duplicate", "accepted")
    assert len(export_decisions(library, tmp_path / "decisions.csv")) == 1
    with open_library(library) as store:
        ((_, hit),) = reviewed_hits(store, saved_templates(store), 0.5)
    assert (hit.query, hit.video.stem, hit.start_s, hit.end_s) == ("thing", "c", 2.5, 3.5)
    (new,) = save(tmp_path, new=clip(2)[8:])
    best = find_video(library, new).hits[0]
    assert (best.video.stem, best.start_s, best.score > 0.99) == ("c", 1, True)
    assert index_videos(new, library).indexed == 1
    assert len(find_copies(library).matches) == 2


def test_a_run_folder_resumes_in_place(train, tmp_path, capsys, monkeypatch):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    (run / "checkpoints").mkdir()
    (run / "last.ckpt").rename(run / "checkpoints/last.ckpt")
    job = "experiment=scenes", "datamodule=bbc", "model.net.hidden=4", "resume=true"
    then = json.loads((run / "metrics.json").read_text())
    assert train(run, *job, "trainer.max_epochs=1") == then
    assert "is finished" in capsys.readouterr().err
    then_cues = torch.load(run / "checkpoints/last.ckpt")["shotlab"]["net"]["shapes"]["cues"][0]
    monkeypatch.setattr("shotlab.lightning_modules.scenes.CUE_WIDTH", then_cues)
    unbroken = train(tmp_path / "unbroken", *job, "trainer.max_epochs=3")
    monkeypatch.undo()
    resumed = train(run, *job, "trainer.max_epochs=3")
    assert "Continuing from" in capsys.readouterr().err
    assert resumed["val/loss"] == pytest.approx(unbroken["val/loss"], abs=1e-3)


def test_a_new_learning_rate_is_not_ignored(refusal):
    job = "experiment=scenes", "datamodule=bbc", "model.net.hidden=4", f"ckpt_path={STORED / 'run/last.ckpt'}"
    assert "its own model.optimizer.lr=0.003" in refusal(*job, "model.optimizer.lr=0.1")


@pytest.mark.parametrize("name", NETS)
def test_a_checkpoint_loads_as_its_task(name):
    target = OmegaConf.load(files("shotlab.conf") / f"model/{name}.yaml")._target_
    given, expected = torch.load(STORED / f"{name}.ckpt")["example"]
    task = get_class(target).load_from_checkpoint(STORED / f"{name}.ckpt").eval()
    torch.testing.assert_close(task.net(given), expected, atol=1e-4, rtol=1e-4)
