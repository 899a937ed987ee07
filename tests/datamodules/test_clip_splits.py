"""Groups, folds, official splits and balanced epochs."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotlab import ShotlabError
from shotlab.core.splits import SPLITS, Member
from shotlab.datamodules.clip_splits import split_by_group
from shotlab.datamodules.loaders import LEAST_EPOCH, BalancedSampler
from shotlab.datamodules.vcdb_segments import VCDBSegments
from shotlab.features.weights import BackboneSpec
from shotlab.formats.action_lists import source_in_name
from shotlab.formats.groups import read_groups
from shotlab.formats.topic_sets import TopicVideo, read_topic_set


def divided(root, **settings):
    """The splits, for which no video is opened."""
    data = VCDBSegments(root, vars(BackboneSpec.named(None)), **settings)
    data.listed_topics = []
    parts = data.sources.divide(data._list, data._split)
    return {split: parts[split] for split in SPLITS}, data.sources.notes


def groups_in(parts):
    return {split: {video.group for video in part} for split, part in parts.items()}


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def people(root, folder=lambda person: ""):
    """Ten people do two actions three times."""
    names = {
        f"{folder(person)}{action}/{action}_p{person}_{take}.mp4": f"P{person}"
        for action in ("wave", "clap")
        for person in range(10)
        for take in range(3)
    }
    touch(root, names)
    (root / "groups.csv").write_text("video,group\n" + "".join(f"{n},{g}\n" for n, g in names.items()))
    return root


@given(st.integers(0, 999), st.integers(5, 30), st.integers(2, 6))
def test_five_folds_test_each_video_once_and_part_no_group(seed, groups, classes):
    random = np.random.default_rng(seed)
    members = [*range(groups), *random.integers(groups, size=40)]
    videos = [
        Member(str(n), TopicVideo(Path(), str(random.integers(classes))), group=f"g{group}")
        for n, group in enumerate(members)
    ]
    tested = []
    for fold in range(5):
        splits = split_by_group(videos, fold, None, seed, Path())
        train, val, test = groups_in(vars(splits)).values()
        assert train and test and len(train | val | test) == len(train) + len(val) + len(test) == groups
        assert {video.item.topic for video in splits.val} <= {video.item.topic for video in splits.train}
        tested += [video.name for video in splits.test]
    assert sorted(tested) == sorted(video.name for video in videos)


def test_without_groups_each_fold_has_its_share_of_every_class(tmp_path):
    touch(
        tmp_path, [f"{name}/{n}.mp4" for name, count in (("rare", 5), ("common", 50)) for n in range(count)]
    )
    for fold in range(5):
        parts, _ = divided(tmp_path, fold=fold)
        assert Counter(video.item.topic for video in parts["test"]) == {"rare": 1, "common": 10}
        assert all({video.item.topic for video in part} == {"rare", "common"} for part in parts.values())


@pytest.mark.parametrize("settings", [{}, {"split_by": "video"}, {"group_pattern": "_(p[0-9])_"}])
def test_validation_has_other_people_than_training(tmp_path, settings):
    people(tmp_path, lambda person: "test/" if person % 2 else "train/")
    if "group_pattern" in settings:
        (tmp_path / "groups.csv").unlink()
    parts, notes = divided(tmp_path, **settings)
    train, val, test = groups_in(parts).values()
    assert (len(train), len(val), notes) == (4, 1, [])
    assert (train | val, test) == ({f"p{n}" for n in range(0, 10, 2)}, {f"p{n}" for n in range(1, 10, 2)})


def test_a_group_that_a_stated_split_parts_is_only_tested(tmp_path):
    people(tmp_path, lambda person: "test/" if person < 2 else "train/")
    groups = tmp_path / "groups.csv"
    groups.write_text(groups.read_text().replace("P2", "P1"))
    parts, (note,) = divided(tmp_path)
    assert [split for split, names in groups_in(parts).items() if "p1" in names] == ["test"]
    assert note.startswith("left out 6 whose group is also in a later split")


def test_each_root_has_its_own_groups(tmp_path):
    parts, _ = divided([people(tmp_path / "a"), people(tmp_path / "b")])
    assert sum(map(len, groups_in(parts).values())) == 20


NAMES = ["wave/1.mp4", "wave/b c.mp4", "clap/1.mp4"]


@pytest.mark.parametrize(
    "text",
    [
        "video,group\nwave/1.mp4,7\nwave/b c.mp4,ann\nclap/1.mp4,7\n",
        "\ufeffWho is in it\r\n\r\nGroup;Video\r\n07;wave\\1.MP4\r\n;\r\nAnn ;b c\r\n7.0;./clap/1\r\n9;gone.mp4\r\n",
    ],
)
def test_groups_as_people_save_them(tmp_path, text):
    (tmp_path / "groups.csv").write_bytes(text.encode())
    assert read_groups(tmp_path / "groups.csv", NAMES) == dict(zip(NAMES, ["7", "ann", "7"], strict=True))


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("wave/1.mp4,a\nclap/1.mp4,a", "gives no group to 1 video.*wave/b c.mp4"),
        ("1.mp4,a", "line 2: 1.mp4 could be clap/1.mp4 or wave/1.mp4"),
        ("wave/1.mp4,a\nwave/1.mp4,b", "line 3: wave/1.mp4 is in a and again in b"),
        ("wave/1.mp4,", "line 2: has no group"),
    ],
)
def test_bad_groups(tmp_path, rows, expected):
    (tmp_path / "groups.csv").write_text(f"video,group\n{rows}\n")
    with pytest.raises(ShotlabError, match=expected):
        read_groups(tmp_path / "groups.csv", NAMES)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"groups_file": "people.csv"}, "people.csv: no such file"),
        ({"group_pattern": "("}, "is no regular expression"),
        ({"group_pattern": "wave_(p.)"}, "finds no group in clap/"),
        ({"group_pattern": "mp4"}, r"1 group\(s\) of videos are too few"),
        ({"fold": 5}, "Choose from 0 to 4"),
        ({"views": 0}, "datamodule.views is 0"),
        ({"frame_order": "random"}, "Choose from forward, shuffle, reverse"),
        ({"num_workers": "many"}, "Give a whole number, or auto"),
    ],
)
def test_bad_settings(tmp_path, settings, expected):
    with pytest.raises(ShotlabError, match=expected):
        divided(people(tmp_path), **settings)


@pytest.fixture
def ucf(tmp_path):
    """As it unpacks. One folder's name has another letter case in the lists, as in the real set."""
    (lists := tmp_path / "ucfTrainTestlist").mkdir()
    (lists / "classInd.txt").write_bytes(b"1 Archery\r\n2 HandstandPushups\r\n")
    clips = [
        (f"{name}/v_{name}_g{group:02}_c{clip:02}.avi", number, group)
        for number, name in enumerate(("Archery", "HandStandPushups"), 1)
        for group in range(1, 10)
        for clip in (1, 2)
    ]
    touch(tmp_path / "UCF-101", [name for name, _, _ in clips])
    clips = [(name.replace("HandStand", "Handstand", 1), *rest) for name, *rest in clips]
    for split in range(3):
        train = [f"{name} {number}\r\n" for name, number, group in clips if (group - 1) // 3 != split]
        test = [f"{name}\r\n" for name, _, group in clips if (group - 1) // 3 == split]
        (lists / f"trainlist0{split + 1}.txt").write_bytes("".join(train).encode())
        (lists / f"testlist0{split + 1}.txt").write_bytes("".join(test).encode())
    return tmp_path


@pytest.mark.parametrize("fold", range(3))
def test_ucf101s_own_splits(ucf, fold):
    parts, _ = divided(ucf, fold=fold)
    assert {int(video.name[-10:-8]) for video in parts["test"]} == {3 * fold + n for n in (1, 2, 3)}
    assert all(video.item.path.is_file() for part in parts.values() for video in part)
    assert (len(parts["test"]), len(parts["train"]) + len(parts["val"])) == (12, 24)
    assert sum(map(len, groups_in(parts).values())) == 18
    assert read_topic_set(ucf).topics == ["Archery", "HandStandPushups"]


def test_ucf101_has_three_splits_and_its_folders_alone_keep_their_groups(ucf):
    with pytest.raises(ShotlabError, match="has lists only for fold 0, 1, 2"):
        divided(ucf, fold=3)
    assert sum(map(len, groups_in(divided(ucf / "UCF-101")[0]).values())) == 18
    with pytest.raises(ShotlabError, match="holds none of the videos that its lists name"):
        divided(ucf / "ucfTrainTestlist")


@pytest.mark.parametrize("lists", ["", "testTrainMulti_7030_splits"])
def test_hmdb51s_own_splits(tmp_path, lists):
    (tmp_path / lists).mkdir(exist_ok=True)
    for topic in ("brush_hair", "wave"):
        names = [f"#{n // 2};_a,_(b)&[c]_{topic}_u_nm_np1_fr_goo_{n}.avi" for n in range(12)]
        touch(tmp_path / "hmdb51_org" / topic, names)
        for split in (1, 2, 3):
            marks = np.roll([2, 2, 0, 0, *[1] * 8], 2 * split)
            text = "".join(f"{name} {mark} \n" for name, mark in zip(names, marks, strict=True))
            (tmp_path / lists / f"{topic}_test_split{split}.txt").write_text(text)
    parts, _ = divided(tmp_path, fold=1)
    assert groups_in(parts)["test"] == {"#2;_a,_(b)&[c]_brush_hair", "#2;_a,_(b)&[c]_wave"}
    assert (sum(map(len, parts.values())), sum(map(len, groups_in(parts).values()))) == (20, 10)
    assert all(video.item.path.is_file() for part in parts.values() for video in part)
    assert source_in_name("wave/my_holiday_1.avi") is None


@given(st.lists(st.integers(1, 300), min_size=2, max_size=5), st.integers(0, 99))
def test_a_balanced_epoch_has_every_class_equally_often(sizes, step):
    classes = np.random.default_rng(step).permutation(np.repeat(np.arange(len(sizes)), sizes))
    drawn = [item for item, _ in BalancedSampler(classes, lambda: step, 1, 0)]
    assert len(set(np.bincount(classes[drawn]))) == 1
    assert 0 <= len(drawn) - max(len(classes), LEAST_EPOCH) < len(sizes)


def test_balanced_epochs_reach_every_item_and_leave_an_even_set_as_it_is():
    classes = np.repeat([0, 1], [4, 400])
    epochs = [BalancedSampler(classes, lambda step=step: step, 1, 0) for step in range(30)]
    assert {item for epoch in epochs for item, _ in epoch} == set(range(404))
    ranks = [BalancedSampler(np.arange(300) % 3, lambda: 0, 2, rank) for rank in range(2)]
    assert sorted(item for rank in ranks for item, _ in rank) == list(range(300))
