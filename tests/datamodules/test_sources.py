"""Several roots, a test root, a split file, unlabelled data and bad members, for every datamodule."""

import json
import shutil

import numpy as np
import pytest

from references.plain_writer import encode
from shotlab import ShotlabError, extract_scenes
from shotlab.datamodules.bbc import BBC
from shotlab.formats.demo_sets import (
    write_demo_concepts,
    write_demo_copies,
    write_demo_orders,
    write_demo_ranks,
    write_movienet,
)
from shotlab.formats.multisensor import write_concept_set
from shotlab.formats.split_files import read_split_file
from tests.support.runs import SCENES, SMALL_LGSS, small, table, write_films
from tests.support.videos import reel


def names(root, **settings):
    (data := BBC(root, **settings)).load()
    return {split: [film.name for film in films] for split, films in vars(data.films).items()}, data.spec


@pytest.fixture
def a(tmp_path):
    return write_films(tmp_path / "a", range(5))


@pytest.fixture
def b(tmp_path):
    return write_films(tmp_path / "b", range(10, 14))


def test_each_of_several_roots_keeps_its_own_test_set(a, b):
    (alone, _), (joined, _) = names(a), names([a, b])
    assert joined["test"] == [f"a/{name}" for name in alone["test"]] + ["b/10", "b/13"]
    assert sum(map(len, joined.values())) == 9


def test_a_test_root_is_tested_whole_and_never_trained_on(a, b):
    split, spec = names([a, b], test_root=b)
    assert split["test"] == ["10", "11", "12", "13"]
    assert sorted(split["train"] + split["val"]) == [f"a/0{n}" for n in range(5)]
    assert "left out 4 that the data holds twice" in spec.notes[0]


def test_the_digest_does_not_depend_on_the_fold(a, tmp_path):
    twin = shutil.copytree(a, tmp_path / "twin")
    assert len({names([a, twin], fold=fold)[1].digest for fold in range(3)}) == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("split.json", '{"train": ["00", "01"], "val": ["02"], "test": ["04"]}'),
        ("split.csv", "Our split\r\nEpisode;Split\r\n0;Train\r\n1;train\r\n\r\n2;validation\r\n4;TEST\r\n"),
    ],
)
def test_a_split_file(a, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    split, spec = names(a, split_file=tmp_path / name)
    assert split == {"train": ["00", "01"], "val": ["02"], "test": ["04"]}
    assert spec.notes == (f"left out 1 that {name} does not list: 03.",)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("a/x.mp4,train\na/x,test", "line 3: a/x is in train and again in test"),
        ("x.mp4,train", "could be a/x.mp4 or b/x.mp4"),
        ("z,train", "the set has no 'z'"),
        ("y,held", "the split is 'held'"),
    ],
)
def test_a_bad_split_file(tmp_path, rows, expected):
    (tmp_path / "split.csv").write_text(f"video,split\n{rows}")
    with pytest.raises(ShotlabError, match=expected):
        read_split_file(tmp_path / "split.csv", ["a/x.mp4", "b/x.mp4", "b/y.mp4"])


def test_a_net_on_cues_crosses_layouts_and_features(a, train, tmp_path, refusal):
    write_movienet(tmp_path / "other", films=4, shots=30, shapes={"place": (8,)})
    sets = f"datamodule.root={a}", f"datamodule.test_root={tmp_path}/other"
    train(tmp_path / "run", *SCENES, *sets)
    assert len(table(tmp_path / "run/test/films.csv")) == 4
    assert "share no features" in refusal("datamodule=bbc", *SMALL_LGSS, *sets)


@pytest.mark.thorough
def test_bbc_and_ovsd_in_both_directions_and_together(data, train, tmp_path):
    def run(name, root, test_root):
        sets = f"datamodule.root={root}", f"datamodule.test_root={test_root}"
        return train(tmp_path / name, "experiment=scenes", "datamodule=bbc", *sets)

    bbc, ovsd = data / "bbc", data / "ovsd"
    there, back = run("there", bbc, ovsd), run("back", ovsd, bbc)
    assert there["test/mAP"] >= 0.43
    assert back["test/mAP"] >= 0.45
    assert run("both", f"[{bbc},{ovsd}]", ovsd)["test/mAP"] == pytest.approx(there["test/mAP"])


def without(root, *patterns):
    for path in [path for pattern in patterns for path in root.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return root


def predicted(train, folder, settings, unlabelled):
    """The test's predictions, and those of the same checkpoint on unlabelled data alone."""
    train(folder / "run", "trainer.max_epochs=1", *settings)
    kept = [each for each in settings if not each.startswith("datamodule.root")]
    start = (
        "train=false",
        f"ckpt_path={folder}/run/checkpoints/best.ckpt",
        f"datamodule.predict_root={unlabelled}",
    )
    assert "test/mAP" not in train(folder / "again", *kept, *start)
    return table(folder / "run/test/predictions.csv"), table(folder / "again/predict/predictions.csv")


@pytest.mark.parametrize("trainer", ["cpu", pytest.param("ddp_cpu", marks=pytest.mark.thorough)])
def test_films_with_no_labels_get_the_scores_that_a_test_gives(a, train, tmp_path, trainer):
    unlabelled = without(shutil.copytree(a, tmp_path / "new"), "*/scenes.txt")
    train(
        tmp_path / "run",
        *SCENES,
        f"datamodule.root={a}",
        f"datamodule.predict_root={unlabelled}",
        f"trainer={trainer}",
    )
    tested, new = (table(tmp_path / f"run/{part}/predictions.csv") for part in ("test", "predict"))
    assert [row["film"] for row in new] == [f"0{n}" for n in range(5) for _ in range(39)]
    assert [(row["frame"], row["found"]) for row in new[:39]] == [
        (row["frame"], row["found"]) for row in tested[:39]
    ]
    assert [float(row["score"]) for row in new[:39]] == pytest.approx(
        [float(row["score"]) for row in tested[:39]]
    )


def test_movienet_with_no_labels(train, tmp_path):
    write_movienet(tmp_path / "new", films=2)
    _, new = predicted(train, tmp_path, small("lgss"), without(tmp_path / "new", "label318", "meta"))
    assert len(new) == 2 * 79


def test_keyframes_with_no_ranks(train, tmp_path):
    write_demo_ranks(tmp_path / "new", videos=1)
    tested, new = predicted(train, tmp_path, small("importance"), without(tmp_path / "new", "*.csv"))
    assert [float(row["expected"]) for row in new] == pytest.approx(
        [float(row["expected"]) for row in tested[:4]]
    )


@pytest.mark.parametrize("experiment", ["concepts", "concepts_head"])
def test_keyframes_with_no_concepts(train, tmp_path, experiment):
    write_demo_concepts(tmp_path / "new", videos=5)
    _, new = predicted(train, tmp_path, small(experiment), without(tmp_path / "new", "*annotation*"))
    assert [(row["video"], row["concept"]) for row in new] == [
        (f"video{n}", concept) for n in range(5) for concept in ("fire", "crowd", "ship")
    ]


@pytest.mark.parametrize(
    ("experiment", "column"),
    [("shots", "start_frame"), ("siamese", "fingerprint_15"), ("trn", "embedding_255")],
)
def test_a_folder_of_videos_with_no_labels(train, tmp_path, experiment, column):
    (tmp_path / "new").mkdir()
    encode(tmp_path / "new/v.mp4", reel(1, 2, 3))
    eager = ["datamodule.batch_size=1", "trainer.max_epochs=15"] if experiment == "shots" else []
    _, new = predicted(train, tmp_path, [*small(experiment), *eager], tmp_path / "new")
    assert new
    assert all(next(iter(row.values())) == "v.mp4" and row[column] for row in new)


@pytest.mark.parametrize("experiment", ["concepts", "concepts_head"])
def test_concepts_are_tested_on_another_set_by_name(train, tmp_path, experiment):
    random = np.random.default_rng(0)
    for name, order in (("a", [0, 1, 2]), ("b", [1, 0])):
        present = (random.random((20, 1, 3)) < 0.5) & (random.random((20, 4, 3)) < 0.6)
        features = np.hstack([3 * present.reshape(-1, 3), random.random((80, 5))]) + random.random((80, 8))
        labels = {f"v{n}": video[:, order] for n, video in enumerate(present)}
        write_concept_set(
            tmp_path / name, features, labels, np.array(["fire", "ship", "crowd"])[order].tolist()
        )
    sets = f"datamodule.root={tmp_path}/a", f"datamodule.test_root={tmp_path}/b"
    metrics = train(tmp_path / "run", f"experiment={experiment}", *sets)
    rows = table(tmp_path / "run/test/predictions.csv")
    assert (len(rows), {row["fold"] for row in rows}) == (40, {"-1"})
    assert metrics["test/mAP"] > 0.95
    assert metrics["about"]["notes"] == ["left out 1 concept(s) that a set lacks: crowd."]


@pytest.mark.parametrize(
    ("experiment", "write"), [("siamese", write_demo_copies), ("trn", write_demo_orders)]
)
def test_all_bad_videos_are_named_at_once_and_can_be_left_out(train, refusal, tmp_path, experiment, write):
    write(tmp_path / "set")
    bad = sorted(tmp_path.glob("set/core_dataset/*/*_1.mp4"))[:3]
    for video in bad:
        video.write_bytes(b"no video")
    settings = *small(experiment), f"datamodule.root={tmp_path}/set", "trainer.max_epochs=1"
    line = refusal(*settings)
    (note,) = train(tmp_path / "run", *settings, "datamodule.skip_bad=true")["about"]["notes"][:1]
    assert all(video.name in line and video.name in note for video in bad)
    assert "skip_bad=true" in line


def test_all_bad_films_are_named_at_once_and_the_others_keep_their_folds(a):
    before = names(a)[0]
    write_films(a, [5, 6])
    for film in ("05", "06"):
        (a / film / "shots.txt").write_text("9 1")
    with pytest.raises(ShotlabError, match=r"2 cannot be read.*05/shots.*06/shots"):
        names(a)
    assert names(a, skip_bad=True)[0]["test"] == before["test"]


def test_extraction_names_all_bad_videos_and_can_go_on_without_them(tmp_path):
    for number in range(3):
        encode(tmp_path / f"{number}.mp4", reel(2 + number))
    for name in ("x.mp4", "y.mp4"):
        (tmp_path / name).write_text(name)
    (tmp_path / "scenes.csv").write_text("video,start_s\n" + "".join(f"{name},0\n" for name in "012xy"))
    arguments = tmp_path, tmp_path / "scenes.csv", tmp_path / "set", None, ["colour"]
    with pytest.raises(ShotlabError, match=r"--skip-bad.*x\.mp4.*y\.mp4"):
        extract_scenes(*arguments)
    assert extract_scenes(*arguments, skip_bad=True).films == 3
    split = json.loads((tmp_path / "set/meta/split318.json").read_text())
    assert sorted(name for part in split.values() for name in part) == ["0", "1", "2"]
