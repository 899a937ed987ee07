"""What each released format stored must open, whole, for ever. The files in `stored/` are never made again."""

import json
import shutil
from importlib.resources import files
from pathlib import Path

import pytest
import torch
from hydra.utils import get_class
from omegaconf import OmegaConf

from shotlab import (
    detect_concepts,
    detect_scenes,
    export_decisions,
    find_copies,
    find_video,
    index_videos,
    library_status,
    list_videos,
    report_runs,
)
from shotlab.library import schema
from shotlab.library.opening import open_library
from shotlab.nets import checkpoint
from shotlab.nets.registry import NETS
from shotlab.search.template_search import reviewed_hits
from shotlab.training.runs import layout
from shotlab.training.runs.saved_configs import saved_config
from tests.support.libraries import clip, save

STORED = Path(__file__).parent / "stored"
FIRST, SECOND = STORED / "format-1", STORED / "format-2"
JOB = "experiment=scenes", "datamodule=bbc", "model.net.hidden=4"
TRN_JOB = "experiment=trn", "backbone.size=64", "model.net.hidden=8", "model.net.scales=[2,3]"
CHECKPOINTS = sorted(STORED.glob("*/*.ckpt"))
each_checkpoint = pytest.mark.parametrize(
    "file", CHECKPOINTS, ids=lambda file: f"{file.parent.name}-{file.stem}"
)


@pytest.fixture(params=[FIRST, SECOND], ids=lambda folder: folder.name)
def stored(request):
    return request.param


def test_todays_formats_are_stored():
    formats = {checkpoint.CHECKPOINT_FORMAT, schema.LIBRARY_FORMAT, layout.RUN_FORMAT}
    assert max(formats) == len(list(STORED.iterdir()))


def test_every_net_is_stored():
    assert {file.stem for file in CHECKPOINTS} == NETS.keys()


@each_checkpoint
def test_a_checkpoint_gives_the_outputs_that_it_gave(file):
    """Each holds a small net with random weights, and under `example` an input and its output."""
    content = torch.load(file, weights_only=True)
    net, card = checkpoint.load_net(file, content["shotlab"]["task"])
    assert content["shotlab"].items() <= card.record().items()
    check_example(net, file)


def check_example(net, file):
    given, expected = torch.load(file, weights_only=True)["example"]
    outputs = net(*given) if isinstance(given, tuple) else net(given)
    torch.testing.assert_close(outputs, expected, atol=1e-4, rtol=1e-4)


def test_a_trn_of_format_2_gives_a_video_the_scores_that_it_gave(tmp_path):
    """`concepts.json` is what 0.2 made of `clip(1)`."""
    (tagged,) = detect_concepts(save(tmp_path, v=clip(1))[0], SECOND / "trn-run/checkpoints/last.ckpt").videos
    then = json.loads((SECOND / "trn-run/concepts.json").read_text())
    assert [each.score for each in tagged.concepts] == pytest.approx(
        [each["score"] for each in then], abs=2e-3
    )
    assert [each.times_s for each in tagged.concepts] == [each["times_s"] for each in then]


def test_a_trn_of_format_2_is_evaluated_anywhere_and_resumes_in_place(train, tmp_path, capsys):
    run = shutil.copytree(SECOND / "trn-run", tmp_path / "run")
    then = json.loads((run / "metrics.json").read_text())
    moved = shutil.copyfile(run / "checkpoints/last.ckpt", tmp_path / "moved.ckpt")
    for file in (run / "checkpoints/last.ckpt", moved):
        again = train(tmp_path / f"from-{file.stem}", *TRN_JOB, "train=false", f"ckpt_path={file}")
        for score in ("test/accuracy", "test/mAP", "val/loss"):
            assert again[score] == pytest.approx(then[score], abs=2e-3)
    provenance = json.loads((run / "provenance.json").read_text())
    del provenance["digests"]  # in a clone, shotlab's own code counts as changed
    (run / "provenance.json").write_text(json.dumps(provenance))
    for epochs in (4, 5):
        resumed = train(run, *TRN_JOB, "resume=true", f"trainer.max_epochs={epochs}")
        assert "Continuing from" in capsys.readouterr().err
    assert resumed["about"]["net"] == "trn"
    assert resumed["val/loss"] < then["val/loss"]


def test_a_run_is_evaluated_continued_and_applied(stored, train, tmp_path):
    job = *JOB, f"ckpt_path={stored / 'run/last.ckpt'}"
    then = json.loads((stored / "run/metrics.json").read_text())
    assert train(tmp_path / "tested", *job, "train=false")["test/AP"] == pytest.approx(
        then["test/AP"], abs=1e-3
    )
    assert train(tmp_path / "continued", *job, "trainer.max_epochs=3")["val/loss"] < then["val/loss"]
    assert len(detect_scenes(save(tmp_path, v=clip(1))[0], 2, stored / "run/last.ckpt").scenes) == 2


def test_a_library_keeps_its_matches_templates_and_decisions(stored, tmp_path, monkeypatch):
    """It holds `clip(1)` as a, its mirror image as b, `clip(2)` as c, and a template from c at 3 s."""
    # Other tests have cached these videos' frames.
    monkeypatch.setenv("SHOTLAB_CACHE", str(tmp_path / "cache"))
    library = shutil.copytree(stored / "library", tmp_path / "library")
    assert [file.path.stem for file in list_videos(library)] == ["a", "b", "c"]
    (match,) = find_copies(library).matches
    assert (match.a.stem, match.b.stem, match.kind, match.decision) == ("a", "b", "duplicate", "accepted")
    assert len(export_decisions(library, tmp_path / "decisions.csv")) == {FIRST: 1, SECOND: 2}[stored]
    with open_library(library) as store:
        hits = [hit for _, hit in reviewed_hits(store, store.templates.all(), 0.5)]
    (hit,) = hits if stored == FIRST else [hit for hit in hits if hit.kind == "same picture"]
    assert hit.decision == {FIRST: None, SECOND: "accepted"}[stored]
    assert (hit.query, hit.video.stem, hit.start_s, hit.end_s) == ("thing", "c", 2.5, 3.5)
    (new,) = save(tmp_path, new=clip(2)[8:])
    best = find_video(library, new).hits[0]
    assert (best.video.stem, best.start_s, best.score > 0.99) == ("c", 1, True)
    assert index_videos(new, library).indexed == 1
    assert len(find_copies(library).matches) == 2


def test_a_library_of_format_2_keeps_its_checks_and_stills_with_the_videos_away(tmp_path):
    library = shutil.copytree(SECOND / "library", tmp_path / "library")
    assert library_status(library).outdated == 0
    with open_library(library) as store:
        hits = reviewed_hits(store, store.templates.all(), 0.5)
        assert store.database.execute("SELECT count(checked) FROM comparisons").fetchone() == (1,)
    assert {hit.video.stem for _, hit in hits if hit.kind == "same kind"} == {"a", "b", "c"}


def test_a_run_of_format_2_is_reported_with_its_intervals():
    (table,) = report_runs(SECOND / "run").tables
    score = table.rows[0].scores["F1"]
    assert score.value == json.loads((SECOND / "run/metrics.json").read_text())["test/F1"]
    assert score.low < score.value < score.high


@pytest.mark.parametrize(
    ("datamodule", "then"),
    [
        ("ranked_keyframes.RankedKeyframes", {"cut_bars": False}),
        ("vcdb_segments.VCDBSegments", {"split_by": "video", "small_proxy": True, "grid": None}),
    ],
)
def test_a_saved_config_gets_what_its_release_did_for_later_settings(tmp_path, datamodule, then):
    config = OmegaConf.load(FIRST / "run/config.yaml")
    config.datamodule = {"_target_": f"shotlab.datamodules.{datamodule}", "folds": 7}
    OmegaConf.save(config, tmp_path / "config.yaml")
    assert (then | {"folds": 7}).items() <= dict(saved_config(tmp_path).datamodule).items()


def test_a_sweep_of_an_earlier_release_keeps_its_defaults_through_every_start(train, tmp_path, capsys):
    run = shutil.copytree(SECOND / "trn-run", tmp_path / "job")
    provenance = json.loads((run / "provenance.json").read_text())
    del provenance["digests"]
    provenance["versions"]["shotlab"] = "0.1.9"
    (run / "provenance.json").write_text(json.dumps(provenance))
    for epochs in (4, 5):
        train(tmp_path, "-m", *TRN_JOB, "hydra.sweep.subdir=job", f"trainer.max_epochs={epochs}")
        assert "Continuing from" in capsys.readouterr().err


def test_svms_that_monitored_their_accuracy_stay_finished_and_can_be_evaluated(train, tmp_path):
    run, job = tmp_path / "run", "experiment=concepts_published"
    then = train(run, job)
    for name in ("config.yaml", "metrics.json"):
        (run / name).write_text((run / name).read_text().replace("val/F1", "val/accuracy"))
    assert train(run, job, "resume=true")["val/accuracy"] == then["val/F1"]
    again = train(tmp_path / "again", job, "train=false", f"ckpt_path={run / 'checkpoints/best.ckpt'}")
    assert again["test/mAP"] == then["test/mAP"]


def test_a_run_folder_of_format_1_resumes_in_place(train, tmp_path, capsys, monkeypatch):
    run = shutil.copytree(FIRST / "run", tmp_path / "run")
    (run / "checkpoints").mkdir()
    (run / "last.ckpt").rename(run / "checkpoints/last.ckpt")
    job = *JOB, "resume=true"
    then = json.loads((run / "metrics.json").read_text())
    assert train(run, *job, "trainer.max_epochs=1") == then
    assert "is finished" in capsys.readouterr().err
    then_cues = torch.load(run / "checkpoints/last.ckpt")["shotlab"]["net"]["shapes"]["cues"][0]
    monkeypatch.setattr("shotlab.lightning_modules.scenes.BOUNDARY_CUE_WIDTH", then_cues)
    unbroken = train(tmp_path / "unbroken", *job, "trainer.max_epochs=3")
    monkeypatch.undo()
    resumed = train(run, *job, "trainer.max_epochs=3")
    assert "Continuing from" in capsys.readouterr().err
    assert resumed["val/loss"] == pytest.approx(unbroken["val/loss"], abs=1e-3)


def test_a_new_learning_rate_is_not_ignored(refusal):
    job = *JOB, f"ckpt_path={FIRST / 'run/last.ckpt'}"
    assert "its own model.optimizer.lr=0.003" in refusal(*job, "model.optimizer.lr=0.1")


@each_checkpoint
def test_a_checkpoint_loads_as_its_task(file):
    target = OmegaConf.load(
        files("shotlab.conf") / f"model/{file.stem.removeprefix('motion_')}.yaml"
    )._target_
    check_example(get_class(target).load_from_checkpoint(file).eval().net, file)
