"""What the default clip classifier learns, and what its runs report."""

import numpy as np
import pytest
import torch
from scipy.special import log_softmax
from sklearn.metrics import accuracy_score

from shotlab import detect_concepts, report_runs
from shotlab.formats.demo_sets import write_demo_motions, write_demo_orders
from shotlab.lightning_modules.stream_weights import USUAL_SPREAD, class_balance, fit_stream_weights
from shotlab.nets.clip_net import class_scores, least_lead_of
from tests.support.runs import metrics_of, small, table, weights_of

QUICK = "experiment=trn", "backbone.size=64", "datamodule.frames=8"


@pytest.fixture(scope="module")
def directions(tmp_path_factory):
    """The test has 20 sources of three clips each."""
    root = tmp_path_factory.mktemp("directions")
    write_demo_motions(root / "train", {"left": 20, "right": 20})
    write_demo_motions(root / "test", {"left": 30, "right": 30}, first_seed=300)
    rows = [f"{video.relative_to(root)},{int(video.stem) // 3}\n" for video in root.glob("*/*/*.mp4")]
    (root / "Groups.CSV").write_text("video,group\n" + "".join(rows))
    return root


@pytest.fixture(scope="module")
def run(train, directions, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    settings = "datamodule.augment=true", "datamodule.views=2", "trainer.max_epochs=15"
    train(folder, *QUICK, f"datamodule.root={directions}", *settings)
    return folder


def test_direction_is_learnt_with_augmentation_on(run):
    metrics = metrics_of(run)
    probes = [metrics["beside"][f"linear probe: {name}"]["accuracy"] for name in ("mean", "in order")]
    assert metrics["test/accuracy"] >= max(0.95, *probes)
    assert probes[0] < 0.65 < probes[1]


@pytest.mark.parametrize(("order", "least", "most"), [("shuffle", 0.3, 0.7), ("reverse", 0, 0.05)])
def test_reordered_frames_lose_the_direction(train, run, directions, tmp_path, order, least, most):
    weights = "train=false", f"ckpt_path={run}/checkpoints/best.ckpt"
    metrics = train(
        tmp_path, *QUICK, f"datamodule.root={directions}", *weights, f"datamodule.frame_order={order}"
    )
    assert least <= metrics["test/accuracy"] <= most


def test_the_command_gives_a_test_clip_the_runs_label_and_probability(run, directions):
    rows = {row["video"]: row for row in table(run / "test/predictions.csv")}
    for tagged in detect_concepts(directions / "test", run / "checkpoints/best.ckpt").videos:
        row = rows[tagged.video.relative_to(directions).as_posix()]
        likeliest = max(tagged.concepts, key=lambda concept: concept.score)
        shares = [concept.score / sum(each.score for each in tagged.concepts) for concept in tagged.concepts]
        assert likeliest.name == row["predicted"]
        assert shares == pytest.approx([float(row["p_left"]), float(row["p_right"])], abs=0.02)


def test_a_report_ranks_on_accuracy_and_resamples_groups(run):
    (result,) = report_runs(run).tables
    assert (result.ranked_on, result.metrics[0], result.unit, result.units) == (
        "val/accuracy",
        "accuracy",
        "group",
        20,
    )
    videos = table(run / "test/videos.csv")
    expected = accuracy_score(*([row[column] for row in videos] for column in ("topic", "predicted")))
    assert result.rows[0].scores["accuracy"].value == pytest.approx(expected)


def test_a_rare_class_is_learnt_as_well_as_in_an_even_set(train, tmp_path):
    recalls = []
    for common in (4, 48):
        root = tmp_path / str(common)
        write_demo_motions(root / "train", {"up": 4, "down": common})
        write_demo_motions(root / "test", {"up": 20, "down": 20}, first_seed=300)
        train(tmp_path / f"run{common}", *QUICK, f"datamodule.root={root}", "trainer.max_epochs=20")
        rows = table(tmp_path / f"run{common}/test/videos.csv")
        recalls.append(np.mean([row["predicted"] == "up" for row in rows if row["topic"] == "up"]))
    assert recalls[1] >= recalls[0] - 0.05  # one clip
    assert recalls[1] >= 0.8


def test_a_vcdb_root_says_that_its_test_shares_footage(train, tmp_path, capsys):
    write_demo_orders(tmp_path / "set", videos=5)
    train(tmp_path / "run", *small("trn"), f"datamodule.root={tmp_path}/set", "trainer.max_epochs=1")
    assert "the test shares its footage with training" in capsys.readouterr().out
    assert "The test shares its footage" in " ".join(report_runs(tmp_path / "run").tables[0].notes)


def test_the_backbone_has_its_own_rate_and_an_augmentation_can_be_ones_own(train, directions, tmp_path):
    (tmp_path / "conf/augmentation").mkdir(parents=True)
    (tmp_path / "conf/augmentation/black.yaml").write_text("_target_: torch.zeros_like\n_partial_: true\n")
    job = *QUICK, f"datamodule.root={directions}", "model.fine_tune=true", "debug=fast"
    train(
        tmp_path / "held",
        *job,
        "model.backbone_lr=0",
        "--config-dir",
        tmp_path / "conf",
        "augmentation=black",
    )
    train(tmp_path / "tuned", *job)
    groups = torch.load(tmp_path / "tuned/checkpoints/last.ckpt")["optimizer_states"][0]["param_groups"]
    assert [group["lr"] for group in groups] == [1e-3, 1e-4]
    held, tuned = weights_of(tmp_path / "held"), weights_of(tmp_path / "tuned")
    first = next(name for name in held if "backbone" in name)
    assert not torch.equal(held[first], tuned[first])
    change = "net.streams.change.standardise.mean"  # black frames do not change
    assert held[change].abs().max() < 1e-2 < tuned[change].abs().max()


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "folds", "least"), [("gestures", [0], 0.80), ("fights", range(5), 0.75)])
def test_the_net_beats_both_probes_on_clips_that_people_labelled(train, data, tmp_path, name, folds, least):
    job = "experiment=trn", f"datamodule.root={data / name}"
    runs = [train(tmp_path / str(fold), *job, f"datamodule.fold={fold}") for fold in folds]
    others = [np.mean([run["beside"][method]["accuracy"] for run in runs]) for method in runs[0]["beside"]]
    assert np.mean([run["test/accuracy"] for run in runs]) >= max(least, *others)


def test_an_augmentation_is_refused_where_it_would_do_nothing(refusal):
    assert "takes no augmentation" in refusal("experiment=siamese", "augmentation=mirror")


def test_stream_weights_are_the_best_on_a_grid():
    random = np.random.default_rng(0)
    topics = np.repeat([0, 1, 2], [20, 6, 4])
    logits = random.normal(size=(30, 2, 3)) + np.eye(3)[topics][:, None] * np.array([[1.5], [-0.5]])
    counts, usual = class_balance(topics), np.array([0.3, 0.3])
    assert np.bincount(topics, counts) == pytest.approx([10, 10, 10])
    grid = np.mgrid[0:2:0.01, 0:2:0.01].reshape(2, -1).T
    fits = log_softmax(np.einsum("nsc,gs->gnc", logits, grid), axis=2)[:, np.arange(30), topics] @ counts
    best = grid[(fits - np.square((grid - usual) / USUAL_SPREAD).sum(1) / 2).argmax()]
    assert fit_stream_weights(logits, topics, counts, usual) == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize(
    ("usual", "by_looks", "expected"),
    [(8.0, True, np.log(0.85 / 0.15) / 2 * 2**0.5), (8.0, False, 0.1), (1.0, True, 0.1)],
)
def test_one_hard_clip_sets_the_least_lead_unless_the_net_is_sure_by_looks(usual, by_looks, expected):
    logits = torch.tensor([[0, usual]] * 19 + [[0, 0.2]])
    assert least_lead_of(logits, by_looks) == pytest.approx(expected)


def test_a_clip_gets_its_likeliest_class_unless_it_leads_far_less_than_any_validation_clip():
    logits = torch.zeros(3, 10)
    logits[:, 4] = torch.tensor([5, 1, 0.3])
    scores, labels = class_scores(logits, {"least_lead": 0.9})
    assert labels.nonzero().tolist() == [[0, 4], [1, 4]]
    torch.testing.assert_close(scores[:2], logits[:2].softmax(1))
    assert scores[1, 4] < 0.5
