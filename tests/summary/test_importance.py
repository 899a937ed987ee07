import json
import shutil
from dataclasses import asdict
from itertools import product

import numpy as np
import pytest
import torch
from PIL import Image

from shotlab.core.files import write_csv
from shotlab.datamodules.ranked_keyframes import RankedKeyframes
from shotlab.features.weights import BackboneSpec
from shotlab.formats.demo_sets import write_demo_ranks
from shotlab.formats.rank_labels import read_rank_labels
from shotlab.lightning_modules.losses import ordinal_loss
from shotlab.nets.importance_net import ImportanceNet
from shotlab.summary.importance import (
    context_features,
    published_features,
)
from shotlab.synthetic.clips import demo_shot


def test_the_ordinal_loss_grows_with_the_miss():
    sure = torch.tensor([[4.0, 0, 0, 0]])
    losses = [float(ordinal_loss(sure, torch.tensor([rank]))) for rank in range(4)]
    at_most = sure.softmax(1).cumsum(1)[0, :3]
    assert losses[1] == pytest.approx(float(-((1 - at_most[0]) * at_most[1] * at_most[2]).log()), rel=1e-4)
    assert losses == sorted(set(losses))


@pytest.mark.parametrize("count", [1, 2, 30])
def test_the_features(count):
    random = np.random.default_rng(0)
    widths = {"embeddings": 9, "objects": 80, "colours": 3, "looks": 2}
    described = {name: random.random((count, width), np.float32) for name, width in widths.items()}
    features, (first, *others) = published_features(described, np.arange(count)), described["embeddings"]
    after = [1 - first @ other / np.linalg.norm(first) / np.linalg.norm(other) for other in others[:12]]
    assert features[0, :24] == pytest.approx([0] * 12 + after + [0] * (12 - len(after)), abs=1e-6)
    assert features.shape == (count, 107)
    context = context_features(described, np.arange(count))
    assert context.shape == (count, 22)
    hue = described["colours"][:, 0]
    assert context[:, 0] == pytest.approx((hue - hue.mean()) / (hue.std() + 1e-3), abs=1e-5)
    assert [tuple(w.shape) for w in ImportanceNet({"published": [107]}).parameters()][::2] == [
        (16, 107),
        (4, 16),
    ]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "set").mkdir()
    write_demo_ranks(tmp_path / "set")
    return tmp_path / "set"


def test_both_label_formats_give_the_same(root):
    def read():
        return {
            name: [(k.path, k.rank) for k in keyframes]
            for name, keyframes in read_rank_labels(root, None).items()
        }

    expected = read()
    (root / "keyframes.csv").unlink()
    for name, keyframes in expected.items():
        entries = {
            path.name: {"r": rank, "t": 1.5 * n} for n, (path, rank) in reversed(list(enumerate(keyframes)))
        }
        (root / f"{name}.json").write_text(json.dumps(entries, indent=0), encoding="utf-8-sig")
    assert read() == expected


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("video0,7,video0/0.jpg,4", "the rank is 4"),
        ("video0,7,video0/0.jpg,high", "'high' is not a whole number"),
        ("video0,7,video0/gone.jpg,1", "gone.jpg is missing"),
        ("video0,7,keyframes.csv,1", "not a whole picture"),
        ("video0,100,video0/0.jpg,1", "also on line 3"),
    ],
)
def test_bad_labels_name_file_and_line(root, refusal, row, expected):
    with (root / "keyframes.csv").open("a") as file:
        file.write(row)
    line = refusal("experiment=importance", f"datamodule.root={root}")
    assert "keyframes.csv, line 26" in line
    assert expected in line


def test_a_bad_json_rank_names_its_line(root, refusal):
    shutil.move(root / "keyframes.csv", root / "unused.txt")
    (root / "video0.json").write_text('{\n"0.jpg": {"r": 0, "t": 0},\n"1.jpg": {"r": -1, "t": 1}\n}')
    assert "video0.json, line 3: the rank is -1" in refusal(
        "experiment=importance", f"datamodule.root={root}"
    )


def test_black_bars_and_spacing_change_no_feature(tmp_path):
    def features(name, bar, frames):
        rows = []
        for video, (seed, frame) in product(range(3), enumerate(frames)):
            picture = demo_shot(3 * video + seed, 1)[0] // 2 + 64
            (tmp_path / name).mkdir(exist_ok=True)
            path = f"{video}-{seed}.png"
            Image.fromarray(np.pad(picture, ((bar, bar), (0, 0), (0, 0)))).save(tmp_path / name / path)
            rows.append({"video": video, "frame": frame, "path": path, "rank": seed})
        write_csv(tmp_path / name / "keyframes.csv", rows)
        data = RankedKeyframes(tmp_path / name, asdict(BackboneSpec.named(None)), folds=3)
        data.load()
        return next(iter(data.test_dataloader()))

    narrow, wide = features("narrow", 9, [0, 1, 900]), features("wide", 30, [0, 50, 100])
    for name in ("features", "baseline"):
        torch.testing.assert_close(narrow[name], wide[name])
