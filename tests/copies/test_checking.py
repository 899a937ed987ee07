"""The same footage, and footage that only looks so."""

import os
import shutil
from dataclasses import astuple, replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.signal import resample

from references.plain_writer import encode
from shotlab import find_copies, find_video, index_videos
from shotlab.copies.verify.agreement import MotionState
from shotlab.copies.verify.ranges import END_COST, Step, _gains, _shared
from tests.support.libraries import RATE, clip, save, scaled, spans, take
from tests.support.videos import tone

A, B = clip(1, 8), clip(2, 8)


def smaller(frames):
    return scaled(frames, 160, 90)


def only(match):
    return [[astuple(span) for span in side] for side in (match.only_a, match.only_b)]


def test_another_take_is_similar_and_no_match(matches, tmp_path):
    found = matches(first=take(1), second=take(2), copy=smaller(take(1)))
    assert [(pair, match.kind) for pair, match in found.items()] == [(("copy", "first"), "duplicate")]
    others = find_copies(tmp_path / "library", 0).matches[1:]
    assert [(match.kind, 0.25 < match.score < 0.5) for match in others] == [("similar", True)] * 2
    hits = find_video(tmp_path / "library", tmp_path / "videos/first.mp4").hits
    assert {(hit.video.stem, hit.kind) for hit in hits} == {("copy", "duplicate"), ("second", "similar")}


def test_an_empty_room_between_other_events_is_no_match(matches):
    assert not matches(early=take(1, 9, busy_s=(0, 3)), late=take(2, 9, busy_s=(6, 9)))


def slides(seed, count=4):
    words, random, frames = (
        ["river", "carbon", "signal", "theory", "market", "cell"],
        np.random.default_rng(seed),
        [],
    )
    for _ in range(count):
        draw = ImageDraw.Draw(slide := Image.new("RGB", (480, 270), "white"))
        draw.rectangle((0, 0, 480, 40), "navy")
        for line in range(5):
            draw.text((30, 60 + 36 * line), " ".join(random.choice(words, 5)), "black", font_size=17)
        frames += [np.array(slide)] * 3 * RATE
    return np.stack(frames)


def test_talks_on_one_template_differ_and_a_copy_of_one_does_not(matches):
    found = matches(one=slides(1), other=slides(2), smaller=scaled(slides(1), 320, 180))
    assert {pair: match.kind for pair, match in found.items()} == {("one", "smaller"): "duplicate"}


@pytest.mark.parametrize("other", [B, take(2, 8)], ids=["other footage", "another take"])
def test_replaced_footage_is_a_gap(matches, other):
    source = take(1, 8)
    match = matches(a=source, b=np.concatenate([source[: 3 * RATE], other[:RATE], source[4 * RATE :]]))[
        "a", "b"
    ]
    assert (match.kind, matches.copies.groups) == ("partial", [])
    assert only(match) == [[pytest.approx((3, 4), abs=0.5)]] * 2


def test_a_copy_of_a_very_short_clip(matches):
    frames = take(6)[:4]
    assert matches(a=frames, b=smaller(frames))["a", "b"].kind == "duplicate"


def test_a_trimmed_copy_is_a_duplicate_and_another_ending_is_not(matches):
    whole = clip(5, 16)
    found = matches(
        a=whole, ending=np.concatenate([whole[: 14 * RATE], B[: 2 * RATE]]), trimmed=whole[2 * RATE :]
    )
    assert (found["a", "trimmed"].kind, found["a", "ending"].kind) == ("duplicate", "partial")
    assert only(found["a", "trimmed"]) == [[pytest.approx((0, 2), abs=0.25)], []]


def test_a_replay_in_slow_motion_is_a_further_range(matches):
    source = take(3, 8)
    match = matches(a=source, b=np.concatenate([source, B[:RATE], source[2 * RATE : 6 * RATE].repeat(2, 0)]))[
        "a", "b"
    ]
    assert spans(match) == pytest.approx(np.array([[0, 8, 0, 8], [2, 6, 9, 17]]), abs=0.5)


def test_the_same_footage_in_another_order_is_partial(matches):
    match = matches(a=np.concatenate([A, B]), b=np.concatenate([B, A]))["a", "b"]
    assert (match.kind, only(match)) == ("partial", [[], []])


def inset(frames):
    shown = B.copy()
    shown[:, 8:62, 120:216] = scaled(frames, 96, 54)
    return shown


def filmed(frames):
    corners, screen = (
        np.float32([[0, 0], [224, 0], [224, 126], [0, 126]]),
        np.float32([[75, 40], [250, 34], [256, 146], [70, 136]]),
    )
    room = cv2.resize(B[0], (320, 180))
    cv2.fillConvexPoly(room, np.int32(1.15 * screen - 0.15 * screen.mean(0)), (8, 8, 8))
    for number, frame in enumerate(frames):
        onto = cv2.getPerspectiveTransform(corners, screen)
        scene = cv2.warpPerspective(
            60 + frame // 4 * 3, onto, (320, 180), room.copy(), borderMode=cv2.BORDER_TRANSPARENT
        )
        yield np.roll(scene, (round(4 * np.sin(number / 3)), round(5 * np.cos(number / 5))), (0, 1))


@pytest.mark.parametrize(
    "edit", [lambda frames: frames[:, ::-1, ::-1], inset, filmed], ids=["upside down", "inset", "filmed"]
)
def test_a_copy_that_whole_frames_miss(matches, edit):
    source = take(4, 8)
    found = matches(a=source, b=np.stack(list(edit(source))))
    assert spans(found["a", "b"]) == pytest.approx(np.array([[0, 8, 0, 8]]), abs=0.5)


def test_a_picture_and_its_inset_are_not_joined_through_the_video_that_shows_both(matches):
    assert set(matches(back=B, both=inset(A), small=A)) == {("back", "both"), ("both", "small")}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_trimmed_start_of_a_pan_is_no_replay_of_the_rest(matches, seed):
    match = matches(a=clip(seed), b=clip(seed)[RATE:])["a", "b"]
    assert spans(match) == pytest.approx(np.array([[1, 6, 0, 5]]), abs=0.1)


def test_still_footage_is_aligned_by_its_rare_changes(matches):
    whole = take(1, 60, busy_s=(44, 46))
    match = matches(a=whole, b=smaller(whole[27 * RATE : 52 * RATE]))["a", "b"]
    assert spans(match) == pytest.approx(np.array([[27, 52, 0, 25]]), abs=0.25)


def melody(seed, seconds):
    notes = 220 * 2 ** (np.random.default_rng(seed).integers(36, size=5 * seconds) / 12)
    return np.concatenate([tone(hertz, 0.2) for hertz in notes])


def test_a_still_picture_is_aligned_by_its_sound(matches, tmp_path):
    (tmp_path / "videos").mkdir()
    picture, sound = A[:1].repeat(40 * RATE, 0), melody(1, 40)
    encode(tmp_path / "videos/a.mp4", picture, rate=RATE, sound=sound)
    encode(
        tmp_path / "videos/b.mp4",
        smaller(picture[: 15 * RATE]),
        rate=RATE,
        sound=sound[17 * 16_000 : 32 * 16_000],
    )
    match = matches()["a", "b"]
    assert (spans(match), match.sound) == (pytest.approx(np.array([[17, 32, 0, 15]]), abs=0.25), "same")


def test_sound(matches, tmp_path):
    (folder := tmp_path / "videos").mkdir()
    tune, noise = melody(1, 8), np.random.default_rng(0).normal(0, 0.01, 128_000)
    dubbed = np.concatenate([tune[:64_000], melody(2, 4)])
    sounds = {"a": tune, "quieter": tune / 5 + noise, "other": melody(2, 8), "dubbed": dubbed, "none": None}
    sounds |= {
        "silent": 0 * tune,
        "silent too": 1e-5 * noise,
        "hum": tone(440, 8),
        "hum too": tone(440, 8) / 2,
    }
    for name, sound in (sounds | {"whistle": tone(990, 8)}).items():
        encode(folder / f"{name}.mp4", A, rate=RATE, sound=sound)
    encode(folder / "faster.mp4", A, rate=RATE * 5 // 4, sound=resample(tune, len(tune) * 4 // 5))
    encode(folder / "unrelated.mp4", B, rate=RATE, sound=tune)
    found = {pair: match.sound for pair, match in matches().items()}
    same = {("a", "quieter"), ("a", "faster"), ("faster", "quieter"), ("hum too", "hum")}
    assert len(found) == 11 * 10 // 2  # sound alone makes no match
    for pair, sound in found.items():
        is_silent = {"none", "silent", "silent too"} & set(pair)
        assert sound == (None if is_silent else "same" if pair in same else "different"), pair


def test_identical_and_linked_files(matches, tmp_path):
    (folder := tmp_path / "videos").mkdir()
    os.link(encode(folder / "a.mp4", A, rate=RATE, sound=melody(1, 8)), folder / "link.mp4")
    shutil.copy(folder / "a.mp4", folder / "copy.mp4")
    found = {
        pair: (match.identical, match.linked, match.sound) for pair, match in matches(z=smaller(A)).items()
    }
    assert found["a", "link"] == (True, True, "same")
    assert found["a", "copy"] == (True, False, "same")
    assert found["a", "z"] == (False, False, None)


def test_checks_are_kept_and_wait_for_a_drive_that_is_away(tmp_path, monkeypatch, shotlab):
    library, drive, away = tmp_path / "library", tmp_path / "drive", tmp_path / "away"
    index_videos(save(drive, a=take(11), b=smaller(take(11)), c=take(12)), library)
    drive.rename(away)
    assert {match.kind for match in find_copies(library).matches} == {"unchecked"}
    assert (find_copies(library).groups, "unchecked" in shotlab("copies", "--library", library)) == ([], True)
    away.rename(drive)
    checked = find_copies(library)
    assert [match.kind for match in checked.matches] == ["duplicate"]
    drive.rename(away)
    monkeypatch.setenv("SHOTLAB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr("shotlab.copies.propose.proposals.compare_features", pytest.fail)
    offline = [replace(file, offline=True) for file in checked.files]
    assert find_copies(library) == replace(checked, files=offline)


def test_two_drives_need_not_be_there_together(tmp_path):
    for name, frames in {"one": take(13), "other": smaller(take(13))}.items():
        index_videos(save(tmp_path / name, video=frames), tmp_path / "library")
    (tmp_path / "other").rename(tmp_path / "away")
    assert find_copies(tmp_path / "library").matches[0].kind == "unchecked"
    (tmp_path / "away").rename(tmp_path / "other")
    shutil.rmtree(tmp_path / "one")
    assert find_copies(tmp_path / "library").matches[0].kind == "duplicate"


@given(st.lists(st.floats(-0.2, 1), min_size=1, max_size=9))
def test_the_shared_steps_have_the_highest_sum_of_all(agreements):
    steps = [Step((0, 0), (0, 0), MotionState.MOVING, agreement, 1.0) for agreement in agreements]

    def total(chosen):
        return np.dot(chosen, _gains(steps)) - END_COST * np.count_nonzero(np.diff(chosen))

    every = np.arange(2 ** len(steps))[:, None] >> np.arange(len(steps)) & 1
    assert total(np.array(_shared(steps), int)) == pytest.approx(max(map(total, every)))


def test_reported_cases(data, tmp_path):
    index_videos([data / "reported/copies", data / "reuploads"], tmp_path)
    found = {(match.a.stem, match.b.stem): match for match in find_copies(tmp_path).matches}
    others = {pair for pair in found if not pair[0].startswith("source")}
    assert others == {("goal", "goal_reuploaded"), ("sky", "sky_off_a_screen")}
    assert [round(segment.speed) for segment in found["goal", "goal_reuploaded"].segments] == [1, 1, 2]
    replaced = found["source", "source_replaced_7_to_8.5"]
    assert (replaced.kind, only(replaced)) == ("partial", [[pytest.approx((7, 8.5), abs=0.25)]] * 2)
    assert [found["source", f"source_{name}"].sound for name in ("smaller", "other_sound")] == [
        "same",
        "different",
    ]


def test_real_takes(data, tmp_path):
    """Every fourth; `benchmarks.command_accuracy` has them all."""
    index_videos(sorted((data / "takes").glob("*.mp4"))[::4], tmp_path)
    assert find_copies(tmp_path).matches == []
