import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont

from references.plain_writer import encode
from shotlab import ShotlabError, summarize
from shotlab.core.vectors import unit
from shotlab.features.weights import BackboneSpec
from shotlab.formats.rank_labels import read_rank_labels
from shotlab.nets.checkpoint import load_net
from shotlab.summary.importance import ImportanceExtractor, published_features
from shotlab.summary.keyframes import choose_keyframes, first_pass
from shotlab.summary.samples import LEAST_SAMPLES, SampleExtractor
from shotlab.synthetic.clips import demo_clip
from shotlab.video.source import Video
from tests.support.libraries import scaled
from tests.support.videos import blend, decode, wait_until_at

CLIPS = [demo_clip(seed, 2, 24) for seed in range(5)]
BLACK = np.zeros_like(CLIPS[0][:24])


def keyframes(tmp_path, pieces, count=None):
    video = encode(tmp_path / "v.mp4", np.concatenate(pieces))
    samples = SampleExtractor(BackboneSpec.named(None), max(LEAST_SAMPLES, 4 * (count or 0))).of_video(
        Video.at(video)
    )
    return samples.frames[choose_keyframes(samples, count, 16)], samples


def assert_one_of_each_clip(tmp_path, clips):
    order = [0, 1, 2, 1, 3, 4]
    frames, _ = keyframes(tmp_path, [piece for number in order for piece in (clips[number], BLACK)])
    places, within = np.divmod(frames, len(clips[0]) + len(BLACK))
    assert sorted(order[place] for place in places) == [0, 1, 2, 3, 4]
    assert (within < len(clips[0])).all()


def test_five_clips_one_shown_twice(tmp_path):
    assert_one_of_each_clip(tmp_path, CLIPS)


@pytest.mark.parametrize(
    "topics",
    [
        ["puppy_on_grass", "store_aisle", "flower_opening", "man_smiling", "city_skyline_drone_slow"],
        ["toy_frog", "chaplin_park", "water_bottles", "street_from_above", "insect_on_flower"],
        ["his_girl_friday_office", "toy_elf", "warehouse_worker", "crystal_flower", "dog_vlog_h264"],
    ],
)
def test_five_real_clips_one_shown_twice(data, tmp_path, topics):
    truth = json.loads((data / "copies/truth.json").read_text())["videos"]
    originals = {video["topic"]: name for name, video in truth.items() if video["edits"] == ["original"]}
    clips = [decode(data / "copies/core_dataset" / topic / originals[topic])[1][:84] for topic in topics]
    assert_one_of_each_clip(tmp_path, [scaled(clip, 224, 126) for clip in clips])


def test_the_second_pass_finds_a_slow_cross_fade(tmp_path):
    one, other = (clip[:1].repeat(48, 0) for clip in CLIPS[:2])
    frames, samples = keyframes(tmp_path, [one, blend(one.repeat(5, 0), other.repeat(5, 0)), other])
    assert len(first_pass(unit(np.sqrt(samples.embeddings.clip(min=0))), samples.times_s, samples.shots)) == 1
    first, second = frames
    assert first < 48 + 40
    assert second >= 48 + 200


def test_a_still_noisy_shot_does_not_split(tmp_path):
    noisy = CLIPS[0][:1] + np.random.default_rng(0).normal(0, 12, (120, 126, 224, 1))
    assert len(keyframes(tmp_path, [noisy.clip(0, 255).astype(np.uint8)])[0]) == 1


def test_the_sharp_frame_is_preferred(tmp_path):
    sharp = CLIPS[0][:1].repeat(12, 0)
    soft = scaled(scaled(sharp, 112, 63), 224, 126)
    assert keyframes(tmp_path, [soft, sharp, soft])[0].tolist()[0] in range(12, 24)


@pytest.mark.parametrize("count", [1, 3, 7, 40])
def test_the_count_is_met(tmp_path, count):
    frames, _ = keyframes(tmp_path, CLIPS, count)
    assert frames.tolist() == sorted(set(frames))
    assert len(frames) == count


@pytest.mark.parametrize(
    "pictures",
    [CLIPS[0], CLIPS[0][:1], CLIPS[0][:1].repeat(240, 0), BLACK],
    ids=["shot", "frame", "still", "black"],
)
def test_one_picture_gives_one_keyframe_and_a_tapestry(tmp_path, pictures):
    summary = summarize(encode(tmp_path / "v.mp4", pictures), tmp_path / "out")
    assert [keyframe.rank for keyframe in summary.keyframes] == [0]
    assert len(summary.tapestries) == 4
    assert np.asarray(Image.open(summary.tapestries[3])).mean() == pytest.approx(pictures.mean(), abs=12)


def test_fewer_than_asked_come_with_the_reason(tmp_path, capsys):
    assert (
        len(summarize(encode(tmp_path / "v.mp4", CLIPS[0][:1].repeat(48, 0)), tmp_path / "out", 40).keyframes)
        < 5
    )
    assert "different picture(s)" in capsys.readouterr().err


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("video") / "=a <b>'\".mp4", np.concatenate(CLIPS))


def test_a_click_seeks_to_its_keyframe(video, tmp_path, shotlab, page):
    result = json.loads(shotlab("summarize", video, "--out", tmp_path, "--json"))
    assert [keyframe["rank"] for keyframe in sorted(result["keyframes"], key=lambda k: k["rank"])] == [
        0,
        1,
        2,
        2,
        3,
    ]
    for keyframe in result["keyframes"]:
        assert (
            np.abs(
                np.asarray(Image.open(keyframe["image"]), float) - np.concatenate(CLIPS)[keyframe["frame"]]
            ).mean()
            < 6
        )
    page.goto((tmp_path / "summary.html").as_uri())
    assert page.inner_text("h1") == video.name
    page.evaluate("player.play = async () => {}")
    for shown in (2, 4, 5):
        page.keyboard.press("+")
        assert f"{shown} of 5 keyframes" in page.inner_text("#level")
    box = page.locator("#tapestry").bounding_box()
    assert box["width"] <= page.viewport_size["width"]
    for keyframe, button in zip(result["keyframes"], page.locator(".keyframe").all(), strict=True):
        assert button.inner_text() == f"0:{int(keyframe['time_s']):02}"
        cell = button.bounding_box()
        page.mouse.click(cell["x"] + cell["width"] / 2, cell["y"] + cell["height"] / 2)
        wait_until_at(page, "#player", keyframe["time_s"])


def test_the_keyboard_reaches_a_keyframe_and_its_still_stands_in_for_the_video(tmp_path, page):
    video = encode(tmp_path / "v.mp4", np.concatenate(CLIPS))
    summary = summarize(video, tmp_path / "out")
    video.unlink()
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(summary.page.as_uri())
    for key in ("+", "+", "+", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    page.wait_for_function("() => document.getElementById('still').naturalWidth > 0")
    assert page.get_attribute("#still", "src").endswith(summary.keyframes[1].image.name)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def card(words, ground, ink):
    image = Image.new("RGB", (448, 252), ground)
    ImageDraw.Draw(image).text((40, 60), words, ink, ImageFont.load_default(22))
    return np.asarray(image)[None].repeat(48, 0)


def test_each_slide_gives_one_keyframe_and_rolling_credits_do_not(tmp_path):
    slides = [
        card(words, "white", "black")
        for words in ("Rivers rise\nin spring", "Markets fall\nby night", "Cells divide\nin two")
    ]
    frames, _ = keyframes(tmp_path, [*slides, slides[0]])
    assert sorted(frames // 48 % 3) == [0, 1, 2]
    rolling = np.stack([np.roll(slides[0][0], -2 * step, 0) for step in range(96)])
    assert not keyframes(tmp_path, [rolling])[1].lettering.any()


def test_a_title_on_black_ranks_first(tmp_path):
    pieces = [scaled(clip, 448, 252) for clip in CLIPS]
    video = encode(tmp_path / "v.mp4", np.concatenate([*pieces, card("THE LONG WAY HOME", "black", "white")]))
    last = summarize(video, tmp_path / "out").keyframes[-1]
    assert (last.frame // 48, last.rank) == (5, 0)


def test_the_reported_slides_give_eight_keyframes(data, tmp_path):
    assert len(summarize(data / "reported/shots/slides.mp4", tmp_path).keyframes) == 8


def test_a_folder_keeps_the_users_files_and_ranks(video, tmp_path):
    first = summarize(video, tmp_path, 3)
    assert len(summarize(video, tmp_path, 2).keyframes) == len(list((tmp_path / "keyframes").iterdir())) == 2
    first = summarize(video, tmp_path, 3)
    first.ranks.write_text(re.sub(r"jpg,\d", "jpg,1", first.ranks.read_text()))
    first.tapestries[0].write_text("retouched")
    (tmp_path / "keyframes/mine.jpg").write_text("mine")
    theirs = {
        path: path.read_bytes()
        for path in (first.ranks, first.tapestries[0], tmp_path / "keyframes/mine.jpg")
    }
    again = summarize(video, tmp_path, 3)
    assert [keyframe.rank for keyframe in again.keyframes] == [1, 1, 1]
    assert again.tapestries[0].name == "tapestry-level0-2.jpg"
    summarize(video, tmp_path, 1)
    assert {path: Path(path).read_bytes() for path in theirs} == theirs
    assert [keyframe.rank for keyframe in read_rank_labels(tmp_path, "ranks.csv")[video.name]] == [1, 1, 1]


def test_keyframes_that_the_user_ranked_stay(video, tmp_path):
    ranks = summarize(video, tmp_path, 2).ranks
    ranks.write_text("frame,rank\n200,0\n7,3\n")
    assert [(k.frame, k.rank, k.time_s) for k in summarize(video, tmp_path).keyframes] == [
        (7, 3, 0.291667),
        (200, 0, 8.333333),
    ]
    ranks.write_text("frame,rank\n240,0\n")
    with pytest.raises(ShotlabError, match="has no frame 240"):
        summarize(video, tmp_path)


def test_a_checkpoint_ranks_a_video_by_what_it_has_learned(train, tmp_path):
    """In the demo set, the brighter picture ranks higher. With the net's sign turned, so does the darker one."""
    train(tmp_path, "experiment=importance", "trainer.max_epochs=30")
    content = torch.load(tmp_path / "checkpoints/best.ckpt")
    for name, weight in content["state_dict"].items():
        weight *= -1 if name.endswith("weight") else 1
    torch.save(content, tmp_path / "turned.ckpt")
    dim, bright = CLIPS[0] // 2, CLIPS[1] // 2 + 110
    video = encode(tmp_path / "v.mp4", np.concatenate([dim, bright]))
    for checkpoint, ranks in (("checkpoints/best.ckpt", [2, 0]), ("turned.ckpt", [0, 2])):
        summary = summarize(video, tmp_path / "out", 2, tmp_path / checkpoint)
        assert [keyframe.rank for keyframe in summary.keyframes] == ranks


def test_the_published_net_ranks_a_video_in_the_order_of_its_outputs(train, tmp_path):
    train(tmp_path, "experiment=importance_published", "trainer.max_epochs=1")
    video, checkpoint = encode(tmp_path / "v.mp4", np.concatenate(CLIPS)), tmp_path / "checkpoints/best.ckpt"
    keyframes = summarize(video, tmp_path / "out", 5, checkpoint).keyframes
    pictures = [np.asarray(Image.open(keyframe.image)) for keyframe in keyframes]
    features = published_features(
        ImportanceExtractor(BackboneSpec.named(None)).of_pictures(pictures), np.arange(5)
    )
    chances = load_net(checkpoint, "importance")[0](torch.from_numpy(features)).softmax(1)
    best_first = (chances @ torch.arange(4.0)).argsort().tolist()
    assert [keyframes[number].rank for number in best_first] == [0, 1, 2, 2, 3]
