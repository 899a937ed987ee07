"""Clips against their sources, as FFmpeg's demuxers and decoders see both."""

import json
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest

from references.plain_writer import encode
from shotlab import ShotlabError, cut_clips, detect_shots
from shotlab.shots.detect import Shot
from tests.support.videos import decode, reel, tone


def properties(path):
    with av.open(f"file:{path}") as container:
        picture, frame = container.streams.video[0], next(container.decode(video=0))
        return {
            "codec": picture.codec_context.codec.canonical_name,
            "frame": (frame.width, frame.height, frame.format.name, frame.rotation, frame.interlaced_frame),
            "colours": (frame.colorspace, frame.color_trc, frame.color_primaries),
            "shape": picture.sample_aspect_ratio or 1,
            "sound": [
                (each.codec_context.sample_rate, each.codec_context.channels, each.language)
                for each in container.streams.audio
            ],
            "tags": {key: container.metadata.get(key) for key in ("creation_time", "location", "title")},
        }


def packets(path, kind="video"):
    with av.open(f"file:{path}") as container:
        return [bytes(packet) for packet in container.demux(**{kind: 0}) if packet.size]


def in_thirds(path):
    """A result that is cut where we say."""
    result = detect_shots(path)
    times_s = [*decode(path)[0], result.duration_s]
    edges = sorted({result.frames * part // 3 for part in range(4)})
    return replace(result, shots=[Shot(times_s[a], times_s[b], a, b) for a, b in pairwise(edges)])


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    def key_every_second(stream):
        stream.codec_context.options["x264-params"] += ":keyint=24:min-keyint=24:scenecut=0"

    path = tmp_path_factory.mktemp("clips") / "v.mp4"
    return encode(path, reel(1, 2, 3, 4), sound=tone(500, 6), prepare=key_every_second)


def test_a_tag_that_is_not_utf8_does_not_stop_the_cutting(video, tmp_path):
    (source := tmp_path / "v.mp4").write_bytes(
        video.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler")
    )
    assert source.read_bytes() != video.read_bytes()
    clips = cut_clips(in_thirds(source), tmp_path / "clips")
    assert sum(len(packets(clip.path)) for clip in clips) == len(packets(video))


@pytest.mark.parametrize("copy", [False, True])
@pytest.mark.parametrize("name", ["broadcast.mov", "phone_hlg.mov"])
def test_clips_keep_what_their_source_has(data, tmp_path, capsys, name, copy):
    source = data / "reported/cutting" / name
    clips = cut_clips(detect_shots(source), tmp_path, copy=copy)
    assert len(clips) > 1
    for clip in clips:
        assert properties(clip.path) == properties(source)
    assert "warning" not in capsys.readouterr().err
    if name == "broadcast.mov":
        with av.open(clips[1].path) as container:
            assert container.streams.video[0].metadata["timecode"] == f"10:00:0{clips[1].start_s:.0f}:00"


def test_copied_clips_hold_the_sources_packets_and_say_where_they_were_cut(video, shotlab, tmp_path):
    clips = json.loads(shotlab("shots", video, "--split", tmp_path, "--copy", "--only", "2, 4", "--json"))[
        "clips"
    ]
    assert [(clip["number"], clip["start_s"]) for clip in clips] == [(2, 1), (4, 4)]
    assert (clips[0]["end_s"], clips[1]["end_s"]) == (3, 6)
    for clip in clips:
        frames = slice(round(24 * clip["start_s"]), round(24 * clip["end_s"]))
        assert packets(clip["path"]) == packets(video)[frames]
        assert np.array_equal(decode(tmp_path / clip["path"])[1], decode(video)[1][frames])
        assert b"".join(packets(clip["path"], "audio")) in b"".join(packets(video, "audio"))


def test_chosen_shots_alone_are_cut(video, shotlab, tmp_path):
    shotlab("shots", video, "--split", tmp_path, "--only", "3")
    shotlab("shots", video, "--split", tmp_path, "--only", "1-2")
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        f"v-shot-00{number}.mp4" for number in (1, 2, 3)
    ]
    assert np.abs(decode(tmp_path / "v-shot-003.mp4")[1] - decode(video)[1][72:108].astype(float)).mean() < 6
    for only, cause in {
        "2": "earlier split",
        "9": "count from 1",
        "3-1": "not a list",
        "": "not a list",
    }.items():
        assert cause in shotlab("shots", video, "--split", tmp_path, "--only", only, refused=True)
    assert "Add --split" in shotlab("shots", video, "--copy", refused=True)


@pytest.mark.parametrize("copy", [False, True])
def test_subtitles_follow_their_pictures(video, tmp_path, copy):
    (tmp_path / "a.srt").write_text(
        "1\n00:00:01,000 --> 00:00:03,500\nGrüße\n\n2\n00:00:04,000 --> 00:00:04,250\nBye\n"
    )
    with (
        av.open(video) as source,
        av.open(tmp_path / "a.srt") as words,
        av.open(tmp_path / "v.mkv", "w") as out,
    ):
        tracks = {
            each: out.add_stream_from_template(each) for each in (source.streams.video[0], words.streams[0])
        }
        tracks[words.streams[0]].metadata["language"] = "ara"
        for packet in [*words.demux(), *source.demux(video=0)]:
            if packet.size:
                packet.stream = tracks[packet.stream]
                out.mux(packet)
    (clip,) = cut_clips(detect_shots(tmp_path / "v.mkv"), tmp_path / "clips", [3], copy)
    with av.open(clip.path) as container:
        (track,) = container.streams.subtitles
        cues = [
            (each.pts, each.duration, bytes(each).decode()) for each in container.demux(track) if each.size
        ]
        assert (track.language, cues) == ("ara", [(0, 500, "Grüße"), (1000, 250, "Bye")])


def test_joined_recordings_are_not_copied_and_do_not_stop_the_others(tmp_path, shotlab):
    part = encode(tmp_path / "a.ts", reel(1, 2), rate=Fraction(25))
    (tmp_path / "joined.ts").write_bytes(2 * part.read_bytes())
    with pytest.raises(ShotlabError, match="no single clock"):
        cut_clips(detect_shots(tmp_path / "joined.ts"), tmp_path / "clips", copy=True)
    videos = tmp_path / "joined.ts", part
    result = json.loads(shotlab("shots", *videos, "--split", tmp_path / "clips", "--copy", "--json"))
    assert [clip["video"] for clip in result["clips"]] == [str(part)] * 2
    assert ["no single clock" in each["reason"] for each in result["failed"]] == [True]


@pytest.mark.thorough
def test_awkward_real_files_are_cut_exactly(data, tmp_path):
    for name, expected in json.loads((data / "formats/expected.json").read_text()).items():
        if expected and expected["frames"] < 700:
            result = in_thirds(data / "formats" / name)
            for clip, shot in zip(cut_clips(result, tmp_path / name), result.shots, strict=True):
                found = detect_shots(clip.path)
                assert (name, found.frames, found.damage) == (name, shot.end_frame - shot.start_frame, [])
                assert found.width / found.height == pytest.approx(expected["aspect"], abs=0.01), name
