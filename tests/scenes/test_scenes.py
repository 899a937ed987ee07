import csv
import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from references.plain_writer import encode
from shotlab import ShotlabError, detect_scenes, extract_scenes
from shotlab.features.affinity import rank_affinity
from shotlab.features.weights import BackboneSpec
from shotlab.scenes.extractor import ShotExtractor
from shotlab.scenes.pseudo_boundaries import LEAST_VOTES, WINDOW_SHOTS, pseudo_labels
from shotlab.scenes.untrained import without_fragments
from shotlab.synthetic.clips import demo_shot
from shotlab.synthetic.films import demo_film
from shotlab.video.source import Video
from tests.support.runs import weights_of
from tests.support.videos import blend, reel, tone


def starts(result):
    return [scene.first_shot for scene in result.scenes]


def film(path, seed, sizes):
    """Scenes of the given numbers of one-second shots, each in its own colours and with its own tone."""
    shots = [
        demo_shot(1000 * seed + 10 * n + k, 24, place=100 * seed + n)
        for n, size in enumerate(sizes)
        for k in range(size)
    ]
    sound = np.concatenate([tone(300 + 500 * n, size) for n, size in enumerate(sizes)])
    return encode(path, np.concatenate(shots), sound=sound)


@pytest.mark.parametrize("first", [0, 10, 20])
def test_two_dialogues_are_two_scenes(tmp_path, first):
    result = detect_scenes(encode(tmp_path / "v.mp4", reel(*(first + n for n in (1, 2, 1, 2, 3, 4, 3, 4)))))
    assert len(result.shots) == 8
    assert [(s.first_shot, s.last_shot, s.start_s, s.end_s) for s in result.scenes] == [
        (0, 3, 0, 6),
        (4, 7, 6, 12),
    ]


@pytest.mark.parametrize(
    "pictures", [reel(1), reel(1, frames=1), reel(1, frames=1).repeat(240, 0), reel(1, 2, 1, 2, 1, 2)]
)
def test_one_shot_or_one_dialogue_is_one_scene(tmp_path, pictures):
    assert starts(detect_scenes(encode(tmp_path / "v.mp4", pictures))) == [0]


def card(words):
    picture = Image.new("RGB", (160, 90))
    ImageDraw.Draw(picture).text((80, 45), words, "white", anchor="mm", font_size=16)
    return np.array(picture)[None].repeat(24, 0)


@pytest.mark.parametrize(
    ("mark", "expected"), [("none", [0]), ("fade", [0, 6]), ("black", [0, 7]), ("card", [0, 6])]
)
def test_a_mark_of_the_editing_divides_shots_that_look_alike(tmp_path, mark, expected):
    shots = [demo_shot(1 + number % 2, 36) for number in range(12)]
    if mark == "fade":
        shots[5], shots[6] = (
            np.concatenate([shots[5], blend(shots[5][:-13:-1], 0)]),
            np.concatenate([blend(0 * shots[6][:12], shots[6][11::-1]), shots[6]]),
        )
    between = {"black": [0 * shots[0]], "card": [card("Part two")]}.get(mark, [])
    video = encode(tmp_path / "v.mp4", np.concatenate([*shots[:6], *between, *shots[6:]]))
    assert starts(detect_scenes(video)) == expected
    assert mark == "none" or starts(detect_scenes(video, count=2)) == expected


def test_pseudo_labels_equal_a_search_of_every_split():
    film = demo_film(0, 60, {"place": (32,)})
    affinity, votes = rank_affinity(film.features["place"]), np.zeros(59)
    for first in range(60 - WINDOW_SHOTS + 1):
        last = first + WINDOW_SHOTS - 1
        totals = [
            affinity[first, first + 1 : end].sum() + affinity[last, end:last].sum()
            for end in range(first + 1, last + 1)
        ]
        votes[first + np.argmax(totals)] += 1
    labels = pseudo_labels(film.features)
    assert labels.tolist() == (votes >= LEAST_VOTES).tolist()
    assert film.labels[labels == 1].mean() > 3 * film.labels.mean()


def test_a_fragment_joins_the_neighbour_at_its_weaker_end():
    scores = np.array([0, 0, 0, 0.9, 0, 0.4, 0, 0, 0, 0.8])
    assert without_fragments([4, 6, 10], scores, np.ones(11)) == [4]


def test_count(tmp_path, capsys):
    video = film(tmp_path / "v.mp4", 1, [4, 3, 5])
    assert starts(detect_scenes(video, count=3)) == [0, 4, 7]
    assert [len(detect_scenes(video, count).scenes) for count in (1, 2, 7, 12, 40)] == [1, 2, 7, 12, 12]
    assert "only 12 shot(s)" in capsys.readouterr().err


@pytest.fixture(scope="module")
def extracted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    rows = ["Video;Start (s)"]
    for seed in range(6):
        sizes = np.random.default_rng(seed).integers(3, 7, 4)
        film(folder / f"film {seed}.mp4", seed, sizes)
        rows += [f"FILM\xa0{seed};{start},1" for start in np.cumsum([0, *sizes[:-1]])]
    (folder / "scenes.csv").write_text("\r\n".join(rows))
    modalities = ["place", "colour", "action", "audio", "background"]
    result = extract_scenes([folder], [folder / "scenes.csv"], folder / "set", modalities=modalities)
    assert (result.films, result.scenes) == (6, 24)
    return folder


def test_from_videos_through_training_to_scenes(extracted, train, tmp_path):
    train(tmp_path, "experiment=scenes", f"datamodule.root={extracted}/set", "trainer.max_epochs=40")
    unseen = film(tmp_path / "new.mp4", 9, [5, 4, 6, 4])
    checkpoint = tmp_path / "checkpoints/best.ckpt"
    assert {0} < set(starts(detect_scenes(unseen, checkpoint=checkpoint))) <= {0, 5, 9, 15}
    assert starts(detect_scenes(unseen, 4, checkpoint)) == [0, 5, 9, 15]


def test_pretraining_on_unlabelled_videos_and_going_on_from_it(extracted, train, tmp_path, capsys):
    for seed in range(20, 24):
        (folder := tmp_path / f"videos/{seed}").mkdir(parents=True)
        film(folder / "film.mp4", seed, [3, 3])
    assert extract_scenes(tmp_path / "videos", None, tmp_path / "set", modalities=["colour"]).shots == 24
    train(tmp_path / "first", "experiment=bassl", f"datamodule.root={tmp_path}/set", "trainer.max_epochs=2")
    assert "pseudo-boundaries" in capsys.readouterr().err
    job = "experiment=lgss_small", f"datamodule.root={extracted}/set", "datamodule.modalities=[colour]"
    start = f"init_from={tmp_path}/first/checkpoints/last.ckpt"
    train(tmp_path / "second", *job, start, "trainer.max_epochs=1", "model.optimizer.lr=0")
    weights = [weights_of(tmp_path / run)["net.branches.0.classes.weight"] for run in ("first", "second")]
    assert weights[0].equal(weights[1])


def test_a_checkpoint_scores_a_video_as_its_test_did(extracted, train, tmp_path):
    small = (
        "model.net.hidden=8",
        "model.net.channels=8",
        "trainer.max_epochs=1",
        "datamodule.modalities=[place,audio,background]",
    )
    train(tmp_path, f"datamodule.root={extracted}/set", *small)
    rows = list(csv.DictReader((tmp_path / "test/predictions.csv").open()))
    video, checkpoint = extracted / f"{rows[0]['film']}.mp4", tmp_path / "checkpoints/best.ckpt"
    scenes = detect_scenes(video, len(rows) + 1, checkpoint).scenes
    assert [scene.score for scene in scenes[1:]] == pytest.approx(
        [float(row["score"]) for row in rows], abs=1e-3
    )
    with pytest.raises(ShotlabError, match="cannot be mixed"):
        detect_scenes(video, checkpoint=checkpoint, backbone="resnet18")


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("film 9,0", "line 5: 'film 9' is not among the videos"),
        ("film 0,soon", "line 5: 'soon' is not a time"),
        ("film 0,10:00", "line 5: 600 s is past the end"),
        ("film 0,4,5", "line 5: has more cells"),
    ],
)
def test_bad_labels_name_their_line_and_leave_nothing(extracted, tmp_path, row, expected):
    (tmp_path / "s.csv").write_text(f"video,start_s\nfilm 0,0\nfilm 1,0\nfilm 2,0\n{row}\n")
    with pytest.raises(ShotlabError, match=expected):
        extract_scenes([extracted], [tmp_path / "s.csv"], tmp_path / "set", modalities=["colour"])
    assert not list(tmp_path.glob("set/*"))


def test_an_existing_set_is_not_overwritten(extracted):
    with pytest.raises(ShotlabError, match="not empty"):
        extract_scenes([extracted], [extracted / "scenes.csv"], extracted / "set")
    assert json.loads((extracted / "set/meta/fps.json").read_text())["film 0"] == 24


def test_cast_is_zero_exactly_where_nobody_is(data, tmp_path):
    extractor = ShotExtractor(BackboneSpec.named(None), ("cast",))
    truth = json.loads((data / "copies/truth.json").read_text())["videos"]
    for topic, somebody in {"man_smiling": True, "flower_opening": False}.items():
        name = next(name for name, video in truth.items() if video == {"topic": topic, "edits": ["original"]})
        assert (
            extractor.of_video(Video.at(data / "copies/core_dataset" / topic / name))["cast"].any()
            == somebody
        )
