"""TRN's layouts, and what reads its checkpoints."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from shotlab import ShotlabError, detect_concepts, find_copies, find_video, index_videos, list_videos
from shotlab.datamodules.vcdb_segments import VCDBSegments
from shotlab.features.weights import BackboneSpec
from shotlab.formats.topic_sets import read_topic_set
from shotlab.synthetic.clips import DEMO_RATE, demo_shot
from shotlab.video.writer import write_video
from tests.support.libraries import clip, save
from tests.support.runs import small, table

CLASSES = {"=red, or so": 0, "green": 1, "blue": 2}  # each shows one backdrop


def footage(name, seed, seconds):
    left, top = np.random.default_rng(seed).integers(20, size=2)
    return demo_shot(CLASSES[name], round(seconds * DEMO_RATE))[:, top : top + 70, left : left + 140]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("classes")
    for name, place in CLASSES.items():
        for number, seconds in enumerate([0.5, 1, 3, 3, 3, 3, 6]):
            write_video(root / name / f"{number}.mp4", footage(name, 10 * place + number, seconds), DEMO_RATE)
    return root


def loaded(root, **settings):
    (data := VCDBSegments(root, vars(BackboneSpec.named(None)) | {"size": 64}, frames=9, **settings)).load()
    return data, {split: sum(len(video.item.spans_s) for video in part) for split, part in data.parts.items()}


def test_short_clips_are_kept_or_counted(folders):
    data, counts = loaded(folders)
    assert (data.spec.classes, sum(counts.values()), data.spec.notes) == (tuple(sorted(CLASSES)), 3 * 8, ())
    data, counts = loaded(folders, shortest_s=2, split_seed=1)
    assert sum(counts.values()) == 3 * 6
    assert data.spec.notes[0].startswith("left out 6 range(s) under datamodule.shortest_s, 2 s")


def test_folders_that_state_the_split(folders, tmp_path):
    for video in folders.glob("*/*"):
        target = tmp_path / ("Validation" if video.stem == "2" else "train") / video.relative_to(folders)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(video, target)
    data, _ = loaded(tmp_path)
    assert [video.name for video in data.parts["test"]] == [
        f"Validation/{name}/2.mp4" for name in sorted(CLASSES)
    ]
    assert [video.name[:5] for video in data.parts["val"]] == ["train"] * 3


@pytest.fixture
def lists(tmp_path):
    lines = {"train": [], "val": []}
    for number in range(12):
        (folder := tmp_path / f"frames/clip {number}").mkdir(parents=True)
        for frame in range(12):  # the names sort wrongly as text
            Image.new("RGB", (32, 32), (20 * frame, 20 * number, 0)).save(folder / f"img_{frame + 1}.jpg")
        lines["train" if number < 8 else "val"].append(f"clip {number} 11 {number % 2}\n")
    for split, part in lines.items():
        (tmp_path / f"{split}_videofolder.txt").write_text("".join(part))
    (tmp_path / "category.txt").write_text("Pushing something\nPulling something\n")
    return tmp_path


@pytest.mark.parametrize("small_proxy", [False, True])
def test_the_references_lists(lists, small_proxy):
    data, counts = loaded(lists, small_proxy=small_proxy)
    assert data.spec.classes == ("Pushing something", "Pulling something")
    assert counts == {"train": 6, "val": 2, "test": 4, "predict": 0}
    video = data.parts["test"][0].item
    assert video.spans_s == [(0, 1.1)]
    (frames,) = video.footage.clips(np.arange(0.05, 1.1, 0.1)[None], 32)
    assert frames[:, 9, 9, 0] == pytest.approx(20 * np.arange(11), abs=8)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("clip 0 11 0", "also listed for train"),
        ("clip 12 11 2", "a class number from 0 up to 1"),
        ("clip 12", "expected a folder of frames"),
    ],
)
def test_a_bad_list(lists, line, expected):
    with (lists / "val_videofolder.txt").open("a") as file:
        file.write(line)
    with pytest.raises(ShotlabError, match=f"line 5: .*{expected}"):
        read_topic_set(lists)


def test_clips_with_too_few_frames_are_all_named(lists):
    shutil.rmtree(lists / "frames/clip 3")
    for name in ("img_1.jpg", "img_2.jpg"):
        (lists / "frames/clip 9" / name).unlink()
    with pytest.raises(ShotlabError, match=r"clip 3: no such folder.*clip 9: has 10 of its 11 frames"):
        loaded(lists)


@pytest.fixture(scope="module")
def checkpoint(folders, train, tmp_path_factory):
    run = tmp_path_factory.mktemp("trn")
    train(
        run,
        "experiment=trn",
        "datamodule.frames=9",
        f"datamodule.root={folders}",
        "trainer.max_epochs=25",
        "callbacks=none",
    )
    return run / "checkpoints/best.ckpt"


def test_a_trn_labels_time_ranges(checkpoint, tmp_path, shotlab):
    frames = np.concatenate([footage("blue", 90, 4), footage("green", 91, 8), footage("blue", 92, 4)])
    video = write_video(tmp_path / "v.mp4", frames, DEMO_RATE)
    (tagged,) = json.loads(shotlab("concepts", video, "--checkpoint", checkpoint, "--json"))["videos"]
    ranges = {
        each["name"]: [(r["start_s"], r["end_s"]) for r in each["ranges"]] for each in tagged["concepts"]
    }
    assert ranges == {"=red, or so": [], "green": [(4, 12)], "blue": [(0, 4), (12, 16)]}


@pytest.mark.thorough
def test_footage_of_no_known_class_gets_no_label(data, train, tmp_path):
    def labelled(videos):
        tags = detect_concepts(videos, tmp_path / "run/checkpoints/best.ckpt")
        return np.mean([any(concept.present for concept in video.concepts) for video in tags.videos])

    topics = sorted((data / "copies/core_dataset").iterdir())
    for topic in topics[:8]:
        shutil.copytree(topic, tmp_path / "set" / topic.name, copy_function=shutil.copyfile)
    train(tmp_path / "run", "experiment=trn", "datamodule.frames=9", f"datamodule.root={tmp_path}/set")
    tested = {tmp_path / "set" / row["video"] for row in table(tmp_path / "run/test/predictions.csv")}
    assert labelled(sorted(tested)) >= 0.75
    assert labelled([min(topic.iterdir()) for topic in topics[8:]]) <= 0.25


@pytest.mark.parametrize("fine_tune", ["false", "true"])
def test_the_command_sees_what_the_test_saw(folders, train, tmp_path, fine_tune):
    settings = (
        f"datamodule.root={folders}",
        f"datamodule.predict_root={folders}/blue",
        f"model.fine_tune={fine_tune}",
    )
    train(tmp_path, *small("trn"), *settings, "trainer.max_epochs=1")
    row = table(tmp_path / "predict/predictions.csv")[2]
    (tagged,) = detect_concepts(folders / "blue" / row["video"], tmp_path / "checkpoints/best.ckpt").videos
    scores = {concept.name: concept.score for concept in tagged.concepts}
    assert scores[row["predicted"].lstrip("'")] == pytest.approx(float(row["score"]), abs=1e-3)


def test_a_trn_shortlists_for_a_library(checkpoint, tmp_path):
    a, _, _ = save(tmp_path / "videos", a=clip(1), b=clip(1)[:, 8:-8, 8:-8], c=clip(2))
    index_videos(tmp_path / "videos", tmp_path / "library", checkpoint=checkpoint)
    index_videos(tmp_path / "videos", tmp_path / "plain")
    assert list_videos(tmp_path / "library")[0].fingerprint != list_videos(tmp_path / "plain")[0].fingerprint
    assert find_copies(tmp_path / "library") == find_copies(tmp_path / "plain")
    assert find_video(tmp_path / "library", a).hits[0].video.stem == "b"


def test_unseen_topics_are_only_retrieved(train, tmp_path):
    metrics = train(tmp_path, *small("trn_retrieval"), "trainer.max_epochs=1")
    assert metrics["test/accuracy"] is None
    assert metrics["test/mAP_other_videos"] > metrics["beside"]["mean pooling"]["mAP_other_videos"] + 0.1
    assert len({row["unit"] for row in table(tmp_path / "test/shares.csv")}) == 3
