import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from shotlab import ShotlabError, find_copies, find_video, index_videos, list_videos, score_library
from shotlab.datamodules.vcdb_segments import cut
from shotlab.datamodules.vcdb_triplets import VCDBTriplets
from shotlab.features.weights import BackboneSpec
from shotlab.formats.demo_sets import write_demo_copies
from shotlab.formats.topic_sets import LabelledSpan
from shotlab.formats.vcdb import read_vcdb
from shotlab.lightning_modules.losses import other_moment_loss, triplet_loss
from shotlab.nets.checkpoint import load_net
from tests.support.runs import small, table

SIAMESE = "experiment=siamese", "trainer.max_epochs=1", "model.net.layers=[32,16]"
TRN_SMALL = "experiment=trn", "datamodule.frames=9"
LINE = "topic00_0.mp4,topic00_1.mp4,00:00:00,00:00:04,00:00:01,00:00:03"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("vcdb")
    write_demo_copies(root, topics=10, copies=2)
    return root


@pytest.fixture
def root(written, tmp_path):
    return shutil.copytree(written, tmp_path / "set")


def triplets(root, **settings):
    defaults = {"fold": 0, "folds": 4, "reviews_file": None, "augment": False, "frames": 2}
    datamodule = VCDBTriplets(
        str(root), vars(BackboneSpec.named(None)), batch_size=4, num_workers=0, **defaults | settings
    )
    datamodule.load()
    return datamodule


@pytest.mark.parametrize("mining", ["hard", "semi_hard"])
@given(st.integers(0, 999))
def test_triplet_loss_equals_a_loop(mining, seed):
    generator = torch.Generator().manual_seed(seed)
    vectors = torch.nn.functional.normalize(torch.randn(5, 2, 4, generator=generator), dim=2)
    topics, losses = torch.randint(3, (5,), generator=generator), []
    for pair, side in np.ndindex(5, 2):
        anchor = vectors[pair, side]
        positive = float(1 - anchor @ vectors[pair, 1 - side])
        if negatives := (1 - vectors[topics != topics[pair]] @ anchor).flatten().tolist():
            farther = [d for d in negatives if d > positive or mining == "hard"]
            losses.append(max(positive - min(farther, default=max(negatives)) + 0.3, 0))
    assert float(triplet_loss(vectors, topics, 0.3, mining)) == pytest.approx(
        np.mean(losses or [0]), abs=1e-5
    )


def test_ranges_are_merged_and_cut_to_length():
    ranges = [LabelledSpan(*ends) for ends in ((0, 5), (3, 9), (12, 13), (20, 40))]
    assert cut(ranges, 23, 2, 4) == ([(0, 3), (3, 6), (6, 9), (20, 23)], 1)
    assert cut(ranges, 23, 0, 4) == ([(0, 3), (3, 6), (6, 9), (12, 13), (20, 23)], 0)


@pytest.mark.parametrize(
    "text",
    [
        LINE,
        f"\ufeffCopies\r\nA;B;from;to;from;to\r\n\r\n{LINE.replace(',', ';').upper()};\r\n",
        LINE.replace(",", " ,\t"),
    ],
)
def test_annotation_as_people_save_it(root, text):
    (root / "annotation/topic00.txt").write_bytes(text.encode())
    pair = read_vcdb(root).pairs[0]
    assert (pair.a.video.name, pair.a.end_s, pair.b.start_s, pair.b.end_s) == ("topic00_0.mp4", 4, 1, 3)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("00:00:04", "00:00:75", "'00:00:75' is not a time"),
        ("00:00:03", "00:00:00", "is reversed"),
        ("topic00_1", "gone", "gone.mp4 is not in"),
        (",00:00:03", "", "found 5 field"),
        ("00:00:01,00:00:03", "00:09:00,00:09:05", "past the end"),
    ],
)
def test_bad_annotation_names_file_and_line(root, refusal, old, new, expected):
    (root / "annotation/topic00.txt").write_text(f"{LINE}\n\n{LINE.replace(old, new)}\n")
    line = refusal(*SIAMESE, f"datamodule.root={root}")
    assert "topic00.txt, line 3" in line
    assert expected in line


def test_annotation_with_its_columns_in_another_order_is_not_read_as_empty(root):
    (root / "annotation/topic00.txt").write_text(",".join(reversed(LINE.split(","))))
    with pytest.raises(ShotlabError, match="Check their order"):
        read_vcdb(root)


def test_self_pairs_are_no_positives_and_topics_are_apart(root):
    for file in (root / "annotation").iterdir():
        file.write_text(file.read_text() + f"{file.stem}_0.mp4,{file.stem}_0.mp4,0,1,2,3\n")
    datamodule = triplets(root)
    assert all(a.video != b.video for a, b in datamodule.training_pairs.ranges)
    assert datamodule.galleries["test"].relevant.sum() == 6
    topics = [{video.parent.name for video in part} for part in vars(datamodule.videos).values()]
    assert sum(map(len, topics)) == len(set.union(*topics)) == 10


def test_reviews_join_videos_of_a_plain_folder(root):
    rows = [f"pair,{verdict},core_dataset/topic0{n}/topic0{n}_0.mp4,core_dataset/topic0{n}/topic0{n}_1.mp4,0,4,0,4"
            for n, verdict in enumerate(["accepted"] * 9 + ["rejected"])]  # fmt: skip
    (root / "reviews.csv").write_text(
        "\n".join(["kind,decision,a,b,a_start_s,a_end_s,b_start_s,b_end_s", *rows])
    )
    datamodule = triplets(root / "core_dataset", reviews_file=str(root / "reviews.csv"))
    assert len(datamodule.pairs) == 9
    assert len({video.topic for video in datamodule.footage.values()}) == 11


def test_a_folder_of_unlabelled_videos_trains_in_workers(root, train, tmp_path):
    for copy in root.glob("core_dataset/*/*_1.mp4"):
        copy.unlink()
    settings = f"datamodule.root={root}/core_dataset", "datamodule.num_workers=1", "model.mining=semi_hard"
    metrics = train(tmp_path / "run", *SIAMESE, *settings, "model.net.pooling=max")
    assert metrics["test/mAP"] > metrics["beside"]["chance"]["mAP"]


def test_a_trained_net_serves_a_library(root, train, tmp_path):
    train(tmp_path / "run", "experiment=siamese", "trainer.max_epochs=1", f"datamodule.root={root}")
    checkpoint, library = tmp_path / "run/checkpoints/best.ckpt", tmp_path / "library"
    index_videos([root], library, checkpoint=checkpoint)
    checkpoint.unlink()  # the library has its own copy
    assert len(list_videos(library)[0].fingerprint) == 84  # 500 bits
    assert (
        find_video(library, root / "core_dataset/topic03/topic03_0.mp4").hits[0].video.name == "topic03_1.mp4"
    )
    result = score_library(library, root)
    assert result.true_pairs == 10
    assert result.scores["VCDB_recall"] == len(find_copies(library).matches) / 10 >= 0.5
    index_videos([root], tmp_path / "untrained")  # the net shortlists, and frames still decide
    assert [match.a for match in find_copies(library).matches] == [
        m.a for m in find_copies(tmp_path / "untrained").matches
    ]


def test_trn_reads_order_and_mean_pooling_does_not(train, tmp_path):
    metrics = train(tmp_path, *TRN_SMALL, "trainer.max_epochs=40", "datamodule.batch_size=4")
    assert metrics["test/accuracy"] >= 0.9
    assert metrics["beside"]["mean pooling"]["accuracy"] <= 0.5  # chance is 0.25, on 16 clips
    assert (tmp_path / "test/confusion.png").exists()


@pytest.mark.parametrize("setting", ["model.fine_tune=true", "datamodule.augment=true"])
def test_trn_trains_from_frames(train, tmp_path, setting):
    train(
        tmp_path,
        *TRN_SMALL,
        setting,
        "trainer.max_epochs=1",
        "+trainer.limit_train_batches=1",
        "datamodule.batch_size=2",
    )
    tuned = load_net(tmp_path / "checkpoints/best.ckpt", "topics")[0].backbone
    if "fine_tune" in setting:
        fresh = type(tuned)(BackboneSpec.named(None))
        assert not torch.equal(next(tuned.parameters()), next(fresh.parameters()))
    else:
        assert tuned is None


def test_another_moment_is_a_negative_that_starts_elsewhere(train, tmp_path):
    data = VCDBTriplets("demo", vars(BackboneSpec.named(None)), other_moments=True, frames=2)
    data.load()
    for seed in range(20):
        clip, _, other = data.training_pairs[seed % 5, seed]["maxima"]
        assert not (clip[0] == other[0]).all()
    same, apart = torch.eye(2)[[0, 0, 0]][None], torch.eye(2)[[0, 0, 1]][None]
    assert (other_moment_loss(same, 0.5), other_moment_loss(apart, 0.5)) == (0.5, 0)
    job = *small("siamese"), "trainer.max_epochs=1"
    train(tmp_path / "without", *job)
    train(tmp_path / "with", *job, "datamodule.other_moments=true")
    losses = [table(tmp_path / name / "logs/version_0/metrics.csv") for name in ("without", "with")]
    without, with_moments = (max(float(row["train/loss"] or 0) for row in rows) for rows in losses)
    assert with_moments > without
