"""MovieNet as key frames, in the layout of BaSSL's repository."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from references.plain_writer import encode
from shotlab import ShotlabError, detect_scenes
from shotlab.datamodules.movienet import MovieNet
from shotlab.features.runners import embed
from shotlab.features.weights import BackboneSpec
from shotlab.formats.demo_sets import write_movienet
from shotlab.scenes import pictured_films
from shotlab.synthetic.clips import demo_shot
from shotlab.video.pictures import read_picture, resize
from tests.support.runs import SMALL_LGSS
from tests.support.videos import reel

SHOTS, LABELS = 12, [0, 0, 0, 1, 0, 0, 0, -1, 0, 0, 0, 1]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("bassl")
    (root / "anno").mkdir()
    for film, split in enumerate(["train", "train", "val", "test"]):
        (folder := root / f"240P_frames/tt{film}").mkdir(parents=True)
        for shot, label in enumerate(LABELS):
            for number, picture in enumerate(demo_shot(20 * film + shot, 3, 3 * film + shot // 4)):
                Image.fromarray(picture).save(folder / f"shot_{shot:04}_img_{number}.jpg")
            line = {
                "video_id": folder.name,
                "shot_id": f"{shot:04}",
                "num_shot": SHOTS,
                "boundary_label": label,
            }
            with (root / f"anno/anno.{split}.ndjson").open("a") as file:
                file.write(json.dumps(line | {"invideo_scene_id": shot // 4}) + "\n")
    return root


@pytest.fixture
def root(written, tmp_path):
    return shutil.copytree(written, tmp_path / "set")


def loaded(root, **settings):
    (data := MovieNet(root, **settings)).load()
    return data


def test_labels_features_and_times(root):
    (root / "scene318/shot_movie318").mkdir(parents=True)
    (root / "scene318/shot_movie318/tt3.txt").write_text("".join(f"{n}0 {n}9 0 0 0\n" for n in range(SHOTS)))
    backbone = BackboneSpec.named("resnet18")
    data = loaded(root, backbone=vars(backbone))
    (film,), untimed = data.films.test, data.films.val[0]
    assert film.labels.tolist() == np.abs(LABELS[:-1]).tolist()
    assert (film.edges[-1], film.fps, untimed.edges[-1]) == (120, 23.976, SHOTS)
    pictures = [resize(read_picture(path, 999), 224, 224) for path in sorted(root.glob("*/tt3/shot_0005*"))]
    np.testing.assert_allclose(film.shots()["place"][5], embed(backbone.source, pictures).mean(0), atol=1e-4)
    assert "3 film(s), such as tt0, have no list" in data.spec.notes[0]


def test_shards_fill_the_cache_and_the_checkpoint_reads_a_video(root, shotlab, train, tmp_path, monkeypatch):
    parts = [
        json.loads(shotlab("extract", "movienet", root, "--shard", f"{n}/2", "--json")) for n in range(2)
    ]
    assert [sum(part[key] for part in parts) for key in ("films", "shots", "scenes")] == [4, 48, 12]
    monkeypatch.setattr(pictured_films, "read_picture", pytest.fail)
    metrics = train(tmp_path / "run", *SMALL_LGSS, f"datamodule.root={root}", "trainer.max_epochs=1")
    assert metrics["beside"]["training-free: partitions"]["mAP"] > 0.7
    assert metrics["test/recall_3s"] is None
    video = encode(tmp_path / "v.mp4", reel(1, 2, 3))
    assert len(detect_scenes(video, 2, tmp_path / "run/checkpoints/best.ckpt").scenes) == 2


def test_missing_and_damaged_pictures_are_counted_on_every_start(root):
    for path in [*root.glob("*/tt3/shot_0000*"), root / "240P_frames/tt0/shot_0002_img_1.jpg"]:
        path.unlink()
    (root / "240P_frames/tt0/shot_0007_img_0.jpg").write_bytes(b"")
    for data in (loaded(root), loaded(root)):
        assert (
            data.spec.notes[0]
            == "5 shot file(s) are missing, and the nearest ones stand in: tt0 (2), tt3 (3)."
        )
        np.testing.assert_equal(*data.films.test[0].shots()["place"][:2])


def test_a_missing_feature_file_is_counted_too(tmp_path):
    write_movienet(tmp_path, films=4, shots=10, shapes={"place": (4,)})
    (tmp_path / "place_feat/demo003/shot_0009.npy").unlink()
    data = loaded(tmp_path)
    assert "1 shot file(s) are missing" in data.spec.notes[0]
    np.testing.assert_equal(*data.films.test[0].shots()["place"][-2:])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"boundary_label": -1', '"boundary_label": 2', "line 8: the label is 2"),
        ('"shot_id": "0003"', '"shot_id": "0002"', "line 4: shot 2 is listed twice"),
        ('"0005", "num_shot"', '"0005", "shots"', "line 6: expected JSON with"),
        ('"0005", "num_shot": ', '"0005", "num_shot": 1', "line 6: num_shot is 1"),
        ("tt3", "tt0", "tt0 is also in train"),
        ("tt3", "../tt3", "a film's name alone"),
        ("tt3", "tt4", "tt4: no such folder"),
    ],
)
def test_bad_annotation(root, old, new, expected):
    path = root / "anno/anno.test.ndjson"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ShotlabError, match=expected):
        loaded(root)
