"""Files with holes, files that are cut short, and whole files that only look odd."""

import json
import os
from functools import cache

import av
import numpy as np
import pytest

from references.plain_writer import encode
from shotlab import (
    check_videos,
    detect_shots,
    find_copies,
    index_videos,
    list_videos,
    remove_videos,
    summarize,
)
from shotlab.video.reader import VideoReader
from tests.support.videos import CODECS, reel, tone

RATE = 25
STATING_A_LENGTH = ("mp4", "mov", "mkv", "webm", "avi", "flv")
NO_CLOCK = ("gif", "h264")


@cache
def pictures():
    return reel(1, 2, 3, frames=100)


def key_every_second(stream):
    stream.codec_context.gop_size = RATE


def write(path, codec="libx264"):
    options = {"movflags": "faststart"} if path.suffix in (".mp4", ".mov") else {}
    return encode(path, pictures(), codec, RATE, prepare=key_every_second, **options)


def spoil(path, start_s, end_s, filling=bytes):
    """Overwrite the file from within one frame's packet to within another's."""
    with av.open(path) as container:
        places = [packet.pos for packet in container.demux(video=0) if packet.size]
    first, last = (next(filter(None, places[round(time_s * RATE) :])) + 20 for time_s in (start_s, end_s))
    with path.open("r+b") as file:
        file.seek(first)
        file.write(filling(last - first))
    return path


def read(path, wanted=None):
    with VideoReader(path) as reader:
        frames = {frame.index: (frame.time_s, frame.fitted(160)) for frame in reader.decode(wanted)}
    return frames, reader.info


@pytest.mark.parametrize(
    "filling",
    [bytes, pytest.param(np.random.default_rng(0).bytes, marks=pytest.mark.thorough)],
    ids=["zeros", "noise"],
)
@pytest.mark.parametrize(("suffix", "codec"), [pair for pair in CODECS if pair[0] not in NO_CLOCK])
def test_frames_after_a_hole_keep_their_numbers_and_times(tmp_path, suffix, codec, filling):
    path = write(tmp_path / f"v.{suffix}", codec)
    whole, before = read(path)
    frames, info = read(spoil(path, 1.3, 2.6, filling))
    assert before.damage == ()
    assert info.frames == before.frames
    assert info.damage
    assert 0.9 <= info.damage[0].start_s <= 1.5
    assert 2.4 <= info.damage[-1].end_s <= 7.1  # a reader may lose the rest of a cluster
    for index in (0, 199, 200, 299):
        assert frames[index][0] == pytest.approx(whole[index][0], abs=2e-3)
        assert np.array_equal(frames[index][1], whole[index][1])


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_hole_is_seen_by_a_reader_that_wants_none_of_it(tmp_path, suffix):
    path = spoil(write(tmp_path / f"v.{suffix}"), 5.3, 6.6)
    assert read(path, lambda start_s, end_s: False)[1] == read(path)[1]
    assert read(path)[1].damage


def test_a_long_hole_in_a_transport_stream_is_not_closed(tmp_path):
    path = encode(tmp_path / "v.ts", np.tile(pictures(), (2, 1, 1, 1)), "mpeg2video", RATE)
    result = detect_shots(spoil(path, 1, 15))
    assert (result.frames, [shot.start_s for shot in result.shots[-2:]]) == (600, [16, 20])


def test_a_cut_that_a_hole_hides_is_found_where_the_picture_resumes(tmp_path):
    result = detect_shots(spoil(write(tmp_path / "v.mp4"), 3.5, 4.5))
    assert [shot.start_s for shot in result.shots] == [0, pytest.approx(4.8, abs=0.25), 8]


def test_a_lost_start_or_end_of_an_mp4_keeps_the_times(tmp_path):
    frames, info = read(spoil(write(tmp_path / "start.mp4"), 0, 0.9))
    assert (info.frames, info.damage[0].start_s) == (300, 0)
    assert np.abs(frames[100][1] - pictures()[100].astype(float)).mean() < 6
    _, info = read(spoil(write(tmp_path / "end.mp4"), 9, 11.96))
    assert (info.damage[0].start_s, info.damage[-1].end_s) == pytest.approx((9, 12), abs=0.2)


@pytest.mark.parametrize(("suffix", "codec"), [pair for pair in CODECS if pair[0] != "h264"])
def test_a_truncated_file_is_read_and_reported(tmp_path, capsys, suffix, codec):
    path = write(tmp_path / f"v.{suffix}", codec)
    os.truncate(path, path.stat().st_size * 3 // 5 | 1)
    result = detect_shots(path)
    assert result.shots[1].start_frame == 100
    if suffix in STATING_A_LENGTH:
        assert result.damage[-1].end_s == pytest.approx(12, abs=0.1)
    if suffix not in ("ts", "ogv", "gif"):  # in these, FFmpeg gives no sign of the cut
        assert result.damage[-1].end_s >= result.duration_s
        assert capsys.readouterr().err.count("warning") == 1


@pytest.mark.parametrize(("suffix", "codec"), CODECS)
def test_padding_after_a_whole_file_is_no_damage(tmp_path, suffix, codec):
    path = encode(tmp_path / f"v.{suffix}", pictures()[:50], codec, RATE)
    path.write_bytes(path.read_bytes() + bytes(5001))
    info = read(path)[1]
    assert (info.frames, info.damage) == (50, ())


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts", "flv"])
def test_pauses_in_a_screen_recording_are_no_damage(tmp_path, suffix):
    times_s = np.cumsum([0, *np.resize([0.04, 0.04, 3, 0.04, 0.5], 49)])
    sound = None if suffix == "flv" else tone(440, 36)
    info = read(encode(tmp_path / f"v.{suffix}", pictures()[:50], times_s=times_s, sound=sound))[1]
    assert (info.frames, info.damage) == (50, ())


@pytest.mark.parametrize(
    ("name", "options"),
    [("v.avi", {}), ("v.ts", {}), ("v.mkv", {}), ("v.mp4", {"movflags": "frag_keyframe+empty_moov"})],
)
def test_a_download_that_ends_in_zeros_is_reported(tmp_path, name, options):
    path = encode(tmp_path / name, pictures(), rate=RATE, prepare=key_every_second, **options)
    size = path.stat().st_size
    os.truncate(path, size // 2)
    os.truncate(path, size)
    assert read(path)[1].damage[-1].end_s == pytest.approx(12, abs=2.5)


def test_a_library_lists_the_damage_and_keeps_the_whole_copy(tmp_path, capsys):
    (videos := tmp_path / "videos").mkdir()
    whole = write(videos / "whole and small.mp4")
    larger = encode(
        videos / "a.mp4", pictures().repeat(2, 1).repeat(2, 2), rate=RATE, prepare=key_every_second
    )
    spoil(larger, 4.85, 4.93)
    index_videos(videos, tmp_path / "library")
    assert capsys.readouterr().err.count("a.mp4: damaged") == 1
    assert [bool(file.shown.damage) for file in list_videos(tmp_path / "library")] == [True, False]
    copies = find_copies(tmp_path / "library")
    assert copies.keep == [whole]
    assert copies.keep_reasons == ["the least damaged; but another has a higher resolution"]
    remove_videos(whole, tmp_path / "library")
    assert check_videos(whole, tmp_path / "library").videos[0].status == "partly held"


@pytest.mark.parametrize("name", ["hole.avi", "hole.mkv", "hole.ts", "one_byte_short.ts"])
def test_reported_files(data, shotlab, capfd, name):
    path = data / "reported/damaged" / name
    result = json.loads(shotlab("shots", path, "--json"))
    assert [(shot["start_s"], shot["start_frame"]) for shot in result["shots"]] == [
        (0, 0),
        (5, 120),
        (10, 240),
    ]
    (damage,) = result["damage"]
    assert damage["end_s"] <= 4 if "hole" in name else damage["start_s"] > 14.9
    detect_shots(path)  # from the cache
    assert capfd.readouterr().err.count("warning") == 1


def test_a_summary_lists_the_damage_also_from_the_cache(tmp_path, capsys):
    path = spoil(write(tmp_path / "v.mp4"), 1.3, 2.6)
    for _ in range(2):
        (damage,) = summarize(path, tmp_path / "out", 1).damage
        assert (damage.start_s, damage.end_s) == pytest.approx((1.3, 3), abs=0.15)
        assert capsys.readouterr().err.count("warning") == 1
