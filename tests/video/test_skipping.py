"""Decoding in groups, and only the wanted frames, against PyAV decoding everything from end to end."""

import json
import os
import zlib
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from references.plain_writer import encode
from shotlab.video import reader as reader_module
from shotlab.video import skipping
from shotlab.video.groups import has_groups
from shotlab.video.reader import VideoReader
from tests.support.videos import reel

PICTURES = reel(1, 2, 3, frames=40)[:, :64, :96]
ENCODINGS = {  # the suffix, the encoder and its options
    "h264": ("mp4", "libx264", {"g": "25"}),
    "h264, many B-frames": ("mkv", "libx264", {"x264-params": "keyint=50:bframes=8:b-adapt=0:scenecut=0"}),
    "h264, open groups": ("mp4", "libx264", {"x264-params": "keyint=22:open-gop=1:b-adapt=0:scenecut=0"}),
    "h264, intra refresh": ("mp4", "libx264", {"x264-params": "keyint=20:intra-refresh=1"}),
    "h264, interlaced": ("mp4", "libx264", {"x264-params": "keyint=25:interlaced=1"}),
    "hevc, open groups": ("mp4", "libx265", {"x265-params": "keyint=22:b-adapt=0:scenecut=0:log-level=none"}),
    "hevc, temporal layers": (
        "mov",
        "libx265",
        {"x265-params": "keyint=24:temporal-layers=3:log-level=none"},
    ),
    "vp9": ("webm", "libvpx-vp9", {"g": "25"}),
    "av1": ("mkv", "libsvtav1", {"g": "25"}),
    "mjpeg": ("mov", "mjpeg", {}),
    "mpeg2": ("ts", "mpeg2video", {"bf": "2"}),
}


@pytest.fixture(params=["in one thread", "side by side", "too large to decode ahead"])
def threads(request, monkeypatch):
    if request.param != "in one thread":
        monkeypatch.setattr(reader_module, "BRIEF_PIXEL_SECONDS", 0)
        monkeypatch.setattr(reader_module, "CORES", 2)
    if request.param == "too large to decode ahead":
        monkeypatch.setattr(skipping, "AHEAD_PIXELS", 0)


def made(tmp_path_factory, name):
    suffix, codec, options = ENCODINGS[name]
    path = tmp_path_factory.getbasetemp() / f"{name}.{suffix}"
    if not path.exists():
        # For root, SVT-AV1 makes its caller a real-time thread, which would starve all later tests.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(
                encode, path, PICTURES, codec, prepare=lambda it: it.codec_context.options.update(options)
            ).result()
        assert os.sched_getscheduler(0) != os.SCHED_FIFO
    return path


def checksum(raw):
    """Of every fourth row, so that none of a codec's blocks is left out."""
    return zlib.crc32(
        raw.to_ndarray(format="yuv420p" if raw.width % 2 == raw.height % 2 == 0 else "rgb24")[::4].copy()
    )


def some(share):
    """A seeded choice of frames, which depends on their times alone."""
    return lambda start_s, end_s: np.random.default_rng(round(start_s * 1e6)).random() < share


def read(path, wanted, sound_tracks=()):
    """With sound, the reader decodes from end to end."""
    with VideoReader(path) as reader:
        frames = (frame for frame in reader.decode(wanted, sound_tracks) if hasattr(frame, "index"))
        rows = [(f.index, f.time_s, f.end_s, f.display.width, checksum(f.raw)) for f in frames]
    return rows, reader.info


def assert_same_as_from_end_to_end(path, shares=(0.02, 0.2, 1)):
    everything, info = read(path, None, sound_tracks=[0])
    if info.width * info.height < reader_module.HD_PIXELS:  # all of a larger video is read in that very way
        assert read(path, None) == (everything, info)
    for wanted in map(some, shares):
        rows, found = read(path, wanted)
        assert found == info
        assert {row for row in everything if wanted(*row[1:3])} <= set(rows) <= set(everything)
        assert rows == sorted(set(rows))
    return everything


@pytest.mark.parametrize("name", ENCODINGS)
def test_wanted_frames_are_exact(tmp_path_factory, threads, name):
    path = made(tmp_path_factory, name)
    with av.open(f"file:{path}") as container:
        expected = [checksum(raw) for raw in container.decode(video=0)]
    assert [row[-1] for row in assert_same_as_from_end_to_end(path)] == expected


@pytest.mark.parametrize("name", ["h264", "h264, many B-frames", "hevc, open groups", "vp9", "av1", "mjpeg"])
def test_one_wanted_frame_takes_few_packets(tmp_path_factory, monkeypatch, name):
    decoded, decode = [], skipping._decode
    monkeypatch.setattr(
        skipping, "_decode", lambda context, group: decoded.extend(group) or decode(context, group)
    )
    monkeypatch.setattr(VideoReader, "_every_frame", pytest.fail)
    for index in range(40, 70):
        decoded.clear()
        rows, info = read(
            made(tmp_path_factory, name), lambda start_s, end_s, at=index / 24 + 0.01: start_s <= at < end_s
        )
        assert ([row[0] for row in rows], info.frames) == ([0, index], 120)
        assert len(decoded) <= 52


def remuxed(source, target, change):
    with av.open(f"file:{source}") as container, av.open(f"file:{target}", "w") as output:
        stream = output.add_stream_from_template(container.streams.video[0])
        for packet in change([packet for packet in container.demux() if packet.size]):
            packet.stream = stream
            output.mux(packet)
    return target


def test_a_file_that_starts_between_key_frames(tmp_path_factory, tmp_path, threads):
    path = remuxed(made(tmp_path_factory, "h264"), tmp_path / "v.mkv", lambda packets: packets[7:])
    assert len(assert_same_as_from_end_to_end(path)) < 113


def test_frames_that_an_edit_list_hides(tmp_path_factory, tmp_path, threads):
    def earlier(packets):
        for packet in packets:
            packet.pts, packet.dts = (stamp - 10 * packet.duration for stamp in (packet.pts, packet.dts))
        return packets

    path = remuxed(made(tmp_path_factory, "h264"), tmp_path / "v.mp4", earlier)
    assert len(assert_same_as_from_end_to_end(path)) == 110


def test_a_damaged_packet_is_reported_and_no_frame_comes_twice(tmp_path_factory, tmp_path, threads):
    def damaged(packets):
        packets[60].update(b"\xff" * packets[60].size)
        return packets

    path = remuxed(made(tmp_path_factory, "h264"), tmp_path / "v.mp4", damaged)
    rows, info = read(path, None)
    (damage,) = info.damage
    assert damage.start_s == pytest.approx(60 / info.fps, abs=0.2)
    assert [row[0] for row in rows] == list(range(info.frames))
    assert info.frames == 120


@pytest.mark.thorough
def test_real_formats_are_exact(data, monkeypatch):
    monkeypatch.setattr(reader_module, "BRIEF_PIXEL_SECONDS", 0)
    names = [
        name
        for name, expected in json.loads((data / "formats/expected.json").read_text()).items()
        if expected
    ]
    for path in [*(data / "formats" / name for name in names), *data.glob("films/city_*")]:
        with VideoReader(path) as reader:
            in_groups = has_groups(reader.stream)
        if in_groups:
            assert_same_as_from_end_to_end(path, shares=[0.1])
