import socket
from fractions import Fraction

import numpy as np
import pytest

from references.plain_writer import encode
from shotlab import ShotlabError
from shotlab.video import opening
from shotlab.video.audio import SILENCE_DB, Spectrogram, spectrum_between
from shotlab.video.reader import VideoReader
from shotlab.video.scan import scan
from shotlab.video.source import Video
from tests.support.videos import CODECS, decode, reel, tone

PICTURES = reel(1, 2, frames=25)


def error_between(one, other):
    return np.abs(one.astype(float) - other).mean()


@pytest.mark.parametrize(("suffix", "codec"), CODECS)
def test_codecs_give_every_frame_at_its_time(tmp_path, suffix, codec):
    times_s, pictures = decode(encode(tmp_path / f"video.{suffix}", PICTURES, codec, rate=25))
    assert times_s == pytest.approx(np.arange(50) / 25, abs=0.002)
    assert error_between(pictures, PICTURES) < (25 if codec == "gif" else 6)


def test_variable_rate_and_a_late_start(tmp_path):
    times_s = 10 + np.cumsum([0, *np.resize([0.04, 0.2, 0.017], 49)])
    assert decode(encode(tmp_path / "v.mkv", PICTURES, times_s=times_s))[0] == pytest.approx(
        times_s - 10, abs=1e-3
    )


def test_joined_recordings_with_another_size_and_a_new_clock(tmp_path):
    parts = [
        encode(tmp_path / "a.ts", PICTURES, rate=25),
        encode(tmp_path / "b.ts", PICTURES[:, :46, :80], rate=25),
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    times_s, pictures = decode(tmp_path / "joined.ts")
    assert pictures.shape == (100, 90, 160, 3)
    assert times_s == pytest.approx(np.arange(100) / 25, abs=1e-3)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_and_mirroring_are_applied(tmp_path, turns, mirrored):
    def turn(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)  # anticlockwise, then mirrored

    expected = np.rot90(PICTURES[0], turns)[:, :: -1 if mirrored else 1]
    assert error_between(decode(encode(tmp_path / "v.mp4", PICTURES[:3], prepare=turn))[1][0], expected) < 6


def test_pixel_aspect_is_applied(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    assert decode(encode(tmp_path / "v.mp4", PICTURES[:3], prepare=widen))[1].shape == (3, 90, 240, 3)


def test_playlists_are_not_followed(tmp_path):
    encode(tmp_path / "real.ts", PICTURES)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
        for name, text in {
            "local.m3u8": hls.format(tmp_path / "real.ts"),
            "remote.m3u8": hls.format(f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"),
            "disguised.mp4": "ffconcat version 1.0\nfile real.ts\n",
        }.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(ShotlabError, match="playlists are not followed"):
                decode(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(("limit", "value"), [("PICTURE_PIXELS", 100), ("DURATION_S", 1)])
def test_input_past_a_limit_is_refused_on_opening(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(opening, limit, value)
    with pytest.raises(ShotlabError, match="limit"):
        VideoReader(encode(tmp_path / "v.mp4", PICTURES))


def test_spectrograms_follow_the_sound(tmp_path):
    sound = np.concatenate([tone(1000, 1), tone(3000, 1)])
    video = Video.at(encode(tmp_path / "v.mp4", PICTURES, rate=25, sound=sound))
    spectrum = scan(video, Spectrogram()).arrays["spectrum"]
    first, second = spectrum_between(spectrum, 0.05, 0.95), spectrum_between(spectrum, 1.05, 1.95)
    assert first.shape == (257, 90)
    assert (set(first.argmax(0)), set(second.argmax(0))) == ({32}, {96})  # bins are 31.25 Hz apart
    assert np.median(first[32]) == pytest.approx(-6, abs=1)
    assert (spectrum_between(spectrum, 5, 6) == SILENCE_DB).all()
