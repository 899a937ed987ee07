"""What matches and what does not."""

from bisect import bisect
from itertools import combinations, groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from references.plain_writer import encode
from references.real_sets import our_scores, score_copies
from shotlab import find_copies, find_video, index_videos
from shotlab.copies.groups import group_duplicates
from shotlab.copies.propose.alignment import align
from shotlab.core.vectors import unit
from shotlab.video.reader import VideoReader
from tests.support.libraries import RATE, clip, save, scaled, spans

A, B = clip(1, 8), clip(2, 8)


def barred(frames):
    return np.pad(scaled(frames, 140, 80), ((0, 0), (10, 36), (60, 24), (0, 0)), constant_values=40)


def captioned(frames):
    pictures = [Image.fromarray(frame) for frame in frames]
    for draw in map(ImageDraw.Draw, pictures):
        draw.rectangle((0, 100, 224, 126), "navy")
        draw.text((8, 104), "LIVE from the studio", "white", font_size=16)
        draw.ellipse((190, 8, 214, 32), "orange")
    return np.stack(pictures)


EDITS = {
    "mirrored and cropped": lambda frames: scaled(frames, 160, 90, (0.1, 0.1, 0.9, 0.95))[:, :, ::-1],
    "framed": barred,
    "captioned": captioned,
    "grey": lambda frames: frames.mean(3, keepdims=True).repeat(3, 3).astype(np.uint8),
    "dim": lambda frames: frames // 7,
    "turned": lambda frames: np.rot90(frames, axes=(1, 2)),
    "portrait": lambda frames: frames[:, :, 76:148],
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_a_duplicate(matches, edit):
    found = matches(a=A, copy=EDITS[edit](A), other=B)
    assert [(pair, match.kind) for pair, match in found.items()] == [(("a", "copy"), "duplicate")]


@pytest.mark.parametrize("speed", [0.6, 1.35, 2])
def test_ranges_at_a_changed_speed(matches, speed):
    source = clip(3, 20)
    part = source[np.arange(4 * RATE, 16 * RATE, speed).astype(int)]
    found = matches(a=source, b=np.concatenate([B, part]))
    assert spans(found["a", "b"]) == pytest.approx(np.array([[4, 16, 8, 8 + 12 / speed]]), abs=1)


def test_blank_clips_match_nothing_and_say_why(matches):
    black, grey = np.zeros_like(A), np.full_like(A, 120)
    assert not matches(black=black, same=black, longer=black.repeat(2, 0), grey=grey, greyer=grey + 3)
    assert len(matches.report.blank) == len(matches.copies.blank) == 5
    assert "black or flat" in matches.report.blank[0].reason


@pytest.mark.parametrize("dress", [barred, captioned])
def test_the_same_dressing_is_no_match(matches, dress):
    assert not matches(**{f"v{seed}": dress(clip(seed)) for seed in range(10, 16)})


def test_a_shared_intro_is_partial(matches):
    intro = clip(4, 4)
    match = matches(a=np.concatenate([intro, A]), b=np.concatenate([intro, B]))["a", "b"]
    assert match.kind == "partial"
    assert spans(match) == pytest.approx(np.array([[0, 4, 0, 4]]), abs=0.5)


def test_a_compilation_does_not_join_its_parts(matches):
    found = matches(a=A, ab=np.concatenate([A, B]), b=B, b2=B[:, :, ::-1])
    assert set(found) == {("a", "ab"), ("ab", "b"), ("ab", "b2"), ("b", "b2")}
    assert [[path.stem for path in group] for group in matches.copies.groups] == [["b", "b2"]]


def test_a_removed_middle_gives_two_segments(matches):
    whole = clip(5, 14)
    match = matches(a=whole, b=np.concatenate([whole[: 5 * RATE], whole[9 * RATE :]]))["a", "b"]
    assert spans(match) == pytest.approx(np.array([[0, 5, 0, 5], [9, 14, 5, 10]]), abs=0.5)


def test_a_clip_used_twice_gives_both_ranges(matches):
    match = matches(a=A, b=np.concatenate([A, B, A]))["a", "b"]
    assert spans(match) == pytest.approx(np.array([[0, 8, 0, 8], [0, 8, 16, 24]]), abs=0.5)


def test_very_short_clips_are_indexed_and_do_not_collide(matches):
    videos = {f"v{n}": clip(20 + n, seconds) for n, seconds in enumerate([0.1, 0.1, 1, 1, 3, 3])}
    assert set(matches(**videos, w=videos["v2"][:, ::2, ::2][:, :62])) == {("v2", "w")}
    assert matches.report.indexed == 7


def test_nearest_videos(matches, tmp_path):
    matches(ab=np.concatenate([A, B]), other=clip(6))
    best = find_video(tmp_path / "library", save(tmp_path, query=B[:, :, ::-1])[0]).hits[0]
    assert (best.video.stem, best.start_s, best.end_s) == ("ab", 8, 16)


@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)).filter(lambda pair: pair[0] < pair[1])))
def test_groups_are_disjoint_cliques(pairs):
    groups = group_duplicates(sorted(pairs), lambda *pair: tuple(sorted(pair)) in pairs)
    assert all(pair in pairs for group in groups for pair in combinations(group, 2))
    assert len({video for group in groups for video in group}) == sum(map(len, groups))
    assert bool(groups) == bool(pairs)


@given(st.integers(0, 999), st.integers(0, 30), st.integers(0, 30), st.integers(4, 40))
def test_alignment_recovers_a_planted_range(seed, first_a, first_b, length):
    a, b = unit(np.random.default_rng(seed).normal(size=(2, 70, 2, 256))).astype(np.float32)
    b[first_b : first_b + length] = unit(a[first_a : first_a + length] + 0.8 * b[first_b : first_b + length])
    path = align(a, b)[0]
    assert path.a.tolist() == list(range(first_a, first_a + length))
    assert path.b.tolist() == list(range(first_b, first_b + length))


@pytest.fixture(scope="module")
def real(data, tmp_path_factory):
    library = tmp_path_factory.mktemp("real")
    assert index_videos([data / "copies/core_dataset"], library).indexed == 196
    return library


def test_accuracy_on_real_copies(data, real):
    scores = score_copies(data, our_scores(real))
    assert scores["micro_AP"] >= 0.99
    assert scores["precision"] >= 0.99
    assert scores["recall"] >= 0.972


def test_real_skylines(data, tmp_path):
    index_videos(list(data.glob("films/city_*")), tmp_path)
    (match,) = find_copies(tmp_path).matches
    assert {match.a.stem, match.b.stem} == {
        "city_skyline_drone_fast",
        "city_skyline_drone_fast_middle_removed",
    }


@pytest.mark.thorough
def test_an_edited_excerpt_is_placed_in_the_whole_film(data, tmp_path):
    film = data / "films/big_buck_bunny_full.mp4"
    index_videos([film], tmp_path / "library")
    starts_s = (61.3, 137.0, 250.6, 333.3, 420.9)
    with VideoReader(film) as reader:
        frames = (
            (f.time_s, f.fitted(320)) for f in reader.decode() if any(0 <= f.time_s - s < 5 for s in starts_s)
        )
        excerpts = [
            [picture for _, picture in run]
            for _, run in groupby(frames, lambda each: bisect(starts_s, each[0]))
        ]
    for start_s, pictures in zip(starts_s, excerpts, strict=True):
        edited = scaled(pictures, 256, 144, (0.15, 0.1, 0.9, 0.85))[:, :, ::-1]
        hits = find_video(tmp_path / "library", encode(tmp_path / f"{start_s}.mp4", edited), 0.5).hits
        assert [(hit.start_s, hit.end_s) for hit in hits] == [pytest.approx((start_s, start_s + 5), abs=1)]
