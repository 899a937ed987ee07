import csv
import json
import random
import shutil

import numpy as np
import pytest
import torch
from hydra import compose, initialize_config_module
from PIL import Image

from references.plain_svms import published_protocol
from references.plain_writer import encode
from shotlab import detect_concepts, extract_concepts
from shotlab.formats.demo_sets import write_demo_concepts
from shotlab.formats.multisensor import ORIGINAL_NAMES, write_concept_set
from shotlab.synthetic.clips import demo_shot
from shotlab.training.targets import build


def loaded(root, *overrides):
    with initialize_config_module("shotlab.conf"):
        config = compose("train", ["experiment=concepts", f"datamodule.root='{root}'", *overrides])
    datamodule = build(config.datamodule)
    datamodule.load()
    return datamodule


@pytest.fixture
def root(tmp_path):
    write_demo_concepts(tmp_path / "set")
    return tmp_path / "set"


def test_the_published_protocol_equals_scikit_learns(root, train, tmp_path):
    noisy = np.loadtxt(root / "features.txt") + np.random.default_rng(0).normal(0, 2, (192, 16))
    np.savetxt(root / "features.txt", noisy)
    metrics, data = (
        train(tmp_path / "run", "experiment=concepts_published", f"datamodule.root={root}"),
        loaded(root),
    )
    expected = published_protocol(
        data.features.open(), data.labels, data.video_of, data.video_folds, 10.0 ** np.arange(-8, 9)
    )
    assert {key: metrics[key] for key in expected} == pytest.approx(expected, abs=1e-3)
    assert expected["test/F1"] < 0.95
    checkpoint = tmp_path / "run/checkpoints/best.ckpt"
    assert all(map(torch.is_tensor, torch.load(checkpoint, weights_only=True)["state_dict"].values()))
    again = train(
        tmp_path / "again",
        "experiment=concepts_published",
        f"datamodule.root={root}",
        "train=false",
        f"ckpt_path={checkpoint}",
    )
    assert again == metrics


@pytest.mark.parametrize("experiment", ["concepts", "concepts_head"])
def test_the_models_learn_the_demo(train, tmp_path, experiment):
    metrics = train(tmp_path, f"experiment={experiment}")
    assert metrics["test/F1"] > metrics["beside"]["chance: always yes"]["F1"] + 0.15


FORMS = {
    "crlf and a byte-order mark": lambda text, _: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs and trailing spaces": lambda text, _: text.replace(" ", "\t").replace("\n", "  \n"),
    "blank lines": lambda text, _: "\n" + text.replace("\n", "\n \n"),
    "a title": lambda text, _: "Export of 3 May\n" + text,
    "semicolons and decimal commas": lambda text, _: text.replace(" ", ";").replace(".", ","),
    "commas": lambda text, _: text.replace(" ", ","),
    "zeros dropped": lambda text, name: text.replace("00", "") if name == "video_annotation.txt" else text,
    "shuffled": lambda text, name: (
        text
        if name == "features.txt"
        else "\n".join(random.Random(0).sample(text.splitlines(), text.count("\n")))
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them(root, form):
    def content():
        data = loaded(root)
        return np.array(data.features.open()), data.labels, data.video_folds, data.videos, data.spec.classes

    clean = content()
    for path in root.iterdir():
        path.write_bytes(FORMS[form](path.read_text(), path.name).encode())
    np.testing.assert_equal(content(), clean)


FAULTS = [  # the file, a line's number, what becomes of it, and the message
    ("features.txt", 5, lambda line: line + " 1", "features.txt, line 5: has 17 values"),
    ("features.txt", 5, lambda line: "nan " + line.split(" ", 1)[1], "features.txt, line 5: holds a NaN"),
    ("features.txt", 1, lambda line: "x" + line, "features.txt, line 1: could not convert"),
    (
        "features.txt",
        5,
        lambda line: "",
        "video_to_keyframes.txt, line 24: 185-192 is not a range within the 191",
    ),
    ("features.txt", 5, lambda line: f"{line}\n{line}", "line 24: the ranges end at 192, but 193"),
    (
        "video_to_keyframes.txt",
        2,
        lambda line: "video1 8-16",
        "video_to_keyframes.txt, line 2: its range overlaps",
    ),
    (
        "video_annotation.txt",
        4,
        lambda line: "001 1 other 1 1",
        "video_annotation.txt, line 4: video other is unknown",
    ),
    ("keyframe_annotation.txt", 2, lambda line: "", "line 1: concept 001 has 191 labels for 192 keyframes"),
    (
        "keyframe_annotation.txt",
        2,
        lambda line: "001 1 2 5 1",
        "keyframe_annotation.txt, line 2: the label is 5",
    ),
]


@pytest.mark.parametrize(("name", "number", "change", "expected"), FAULTS)
def test_faults_name_file_and_line(root, refusal, name, number, change, expected):
    lines = (root / name).read_text().split("\n")
    lines[number - 1] = change(lines[number - 1])
    (root / name).write_text("\n".join(lines))
    assert expected in refusal("experiment=concepts", f"datamodule.root={root}")


def test_a_rare_concept_is_named_and_left_out(root, train, tmp_path, capsys):
    before, data = train(tmp_path / "before", "experiment=concepts", f"datamodule.root={root}"), loaded(root)
    labels = np.column_stack([data.labels, np.arange(192) == 0]).reshape(24, 8, 4)
    write_concept_set(
        root,
        np.array(data.features.open()),
        dict(zip(data.videos, labels, strict=True)),
        [*data.spec.classes, "=rare, one"],
    )
    after = train(tmp_path / "after", "experiment=concepts", f"datamodule.root={root}")
    assert "the concept =rare, one is left out" in capsys.readouterr().err
    assert after["test/F1"] == before["test/F1"]
    assert list(csv.DictReader((tmp_path / "after/test/concepts.csv").open()))[-1]["concept"] == "'=rare, one"


def test_a_folder_of_keyframes_stands_for_the_features(root):
    (root / "features.txt").unlink()
    (root / "keyframes").mkdir()
    for number in range(1, 193):
        Image.new("RGB", (8, 8), "red" if number == 10 else "blue").save(root / f"keyframes/kf_{number}.PNG")
    data = loaded(root, "backbone.size=32")
    assert np.abs(data.features.open() - data.features.open()[0]).sum(1).argmax() == 9
    assert data.spec.extractor["backbone"]["size"] == 32


def test_from_videos_through_training_to_times(train, tmp_path, shotlab):
    def film(name, seed, place):
        shots = [demo_shot(10 * seed + n, 24) for n in range(4)]
        if place is not None:  # the concept is a chequered floor
            shots[place] = (
                shots[place] // 4
                + 180 * ((np.indices((90, 160)) // (8 + seed % 5)).sum(0) % 2).astype(np.uint8)[..., None]
            )
        return encode(tmp_path / name, np.concatenate(shots))

    (tmp_path / "videos").mkdir()
    for seed in range(9):
        film(f"videos/film {seed}.mp4", seed, seed % 4 if seed < 6 else None)
    rows = "".join(f"film {seed}.mp4,chequered floor,0:0{seed % 4},0:0{seed % 4 + 1}\n" for seed in range(6))
    (tmp_path / "labels.csv").write_text("video,concept,start_s,end_s\n" + rows)
    assert (
        sum(
            extract_concepts(
                [tmp_path / "videos"], [tmp_path / "labels.csv"], tmp_path / "set", shard=(n, 2)
            ).videos
            for n in (0, 1)
        )
        == 9
    )
    shotlab(
        "extract",
        "concepts",
        tmp_path / "videos",
        "--labels",
        tmp_path / "labels.csv",
        "--out",
        tmp_path / "set",
    )
    train(tmp_path / "run", "experiment=concepts", f"datamodule.root={tmp_path}/set")
    videos = film("with.mp4", 20, 2), film("without.mp4", 21, None)
    tagged = json.loads(
        shotlab("concepts", *videos, "--checkpoint", tmp_path / "run/checkpoints/best.ckpt", "--json")
    )
    (there,), (absent,) = (video["concepts"] for video in tagged["videos"])
    assert (there["name"], there["present"], there["times_s"]) == (
        "chequered floor",
        True,
        [pytest.approx(2.5, abs=0.4)],
    )
    assert (absent["present"], absent["times_s"]) == (False, [])


def test_phrases_need_no_training(data, tmp_path):
    shutil.copyfile(min((data / "copies/core_dataset/puppy_on_grass").iterdir()), tmp_path / "a.mp4")
    (tmp_path / "b.mp4").touch()
    tags = detect_concepts([tmp_path], labels=["a dog", "fire"])
    assert [(concept.name, concept.present) for concept in tags.videos[0].concepts] == [
        ("a dog", True),
        ("fire", False),
    ]
    assert "empty" in tags.failed[0].reason


def test_real_figures_and_shuffled_labels(data, train, tmp_path):
    metrics = train(tmp_path / "run", "experiment=concepts", f"datamodule.root={data}/concepts")
    assert metrics["test/F1"] >= 0.74
    assert metrics["test/mAP"] >= 0.86
    real = loaded(data / "concepts")
    by_video = dict(
        zip(real.videos, np.split(real.labels, np.flatnonzero(np.diff(real.video_of)) + 1), strict=True)
    )
    write_concept_set(
        tmp_path / "set",
        np.random.default_rng(0).permutation(real.features.open()),
        by_video,
        real.spec.classes,
    )
    shuffled = train(tmp_path / "shuffled", "experiment=concepts", f"datamodule.root={tmp_path}/set")
    assert shuffled["test/F1"] <= shuffled["beside"]["chance: always yes"]["F1"] + 0.01


def test_the_original_codes_file_names_and_folds(root):
    before = loaded(root)
    for ours, theirs in ORIGINAL_NAMES.items():
        (root / ours).rename(root / theirs)
    assert loaded(root).spec == before.spec
    data = loaded(root, "datamodule.split_seed=null")
    by_name = np.argsort(data.videos)
    positive = data.labels.reshape(24, 8, 3).any(1)[by_name, 1]
    assert data.video_folds[by_name, 1][positive].tolist() == [0] * 4 + [1] * 4 + [2] * 3


def test_a_video_label_that_its_keyframes_contradict_is_reported(root):
    before, path = loaded(root), root / "video_annotation.txt"
    path.write_text(path.read_text().replace(" -1 1", " 1 1", 2))
    data = loaded(root)
    np.testing.assert_equal(data.labels, before.labels)
    assert "is one of 2 video label(s) that the keyframes contradict" in data.spec.notes[0]


@pytest.mark.parametrize("model", ["concept_head", "concept_svms"])
@pytest.mark.parametrize("experiment", ["null", "concepts", "concepts_head", "concepts_published"])
def test_no_composition_validates_on_a_test_video(experiment, model):
    with initialize_config_module("shotlab.conf"):
        chosen = [] if experiment == "null" else [f"experiment={experiment}"]
        config = compose("train", [*chosen, f"model={model}", "datamodule=multisensor"])
    (data := build(config.datamodule)).load()
    val, test = (
        {int(video) for batch in loader for video in batch["video"]}
        for loader in (data.val_dataloader(), data.test_dataloader())
    )
    assert len(val | test) == 24
    assert not val & test


def test_the_head_refuses_folds_that_leave_it_nothing_to_validate_on(refusal):
    assert "shared_folds=true" in refusal("experiment=concepts", "model=concept_head")
