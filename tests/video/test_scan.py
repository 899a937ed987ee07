import numpy as np
import pytest

from references.plain_writer import encode
from shotlab.synthetic.clips import demo_shot
from shotlab.video.frames import THUMBNAIL
from shotlab.video.reader import Fidelity, VideoReader
from shotlab.video.sampling import SampleStream
from shotlab.video.source import Video
from shotlab.video.stills import pick, squares
from tests.support.videos import decode, reel


@pytest.mark.parametrize("rate", [0.4, 2, 10, 60])
def test_samples_are_the_frames_on_screen(tmp_path, rate):
    times_s = np.cumsum([0, *np.resize([0.04, 0.7, 0.017, 0.253], 29)])
    stream = SampleStream(
        Video.at(encode(tmp_path / "v.mkv", reel(1, frames=30), times_s=times_s)),
        lambda frame: frame.index,
        Fidelity.EXACT,
        rate,
    )
    samples = list(stream)
    moments_s = np.arange(0.5, stream.info.duration_s * rate) / rate
    assert samples == (times_s.round(3).searchsorted(moments_s, "right") - 1).tolist()


def test_the_shortest_video_gives_one_sample(tmp_path):
    video = Video.at(encode(tmp_path / "v.mp4", reel(1, frames=2)))
    assert list(SampleStream(video, lambda frame: frame.index, Fidelity.EXACT)) == [0]


def test_picked_stills_come_as_they_were_asked_for(tmp_path):
    path = encode(tmp_path / "v.mp4", reel(1, 2, 3))
    (times_s, pictures), frames = decode(path), [100, 3, 50, 3]
    stills = pick(Video.at(path), [times_s[frame] + 0.01 for frame in frames], 999)
    assert [still.time_s for still in stills] == [times_s[frame] for frame in frames]
    errors = [np.abs(still.picture() - pictures.astype(float)).mean((1, 2, 3)) for still in stills]
    assert np.argmin(errors, axis=1).tolist() == frames


def test_a_model_that_takes_large_pictures_gets_their_detail(tmp_path):
    stripes = np.zeros((3, 448, 448, 3), np.uint8)
    stripes[:, :, ::2] = 255
    video = Video.at(encode(tmp_path / "v.mp4", stripes))
    (square,) = squares(video, pick(video, [0], 224), 448)
    assert square.std() > 100


@pytest.mark.parametrize("size", [(640, 360), (1920, 1080), (1080, 1920)])
def test_a_thumbnail_is_the_mean_of_the_frame(tmp_path, size):
    pictures = demo_shot(1, 1, size=size)
    with VideoReader(encode(tmp_path / "v.mkv", pictures, "ffv1"), thumbnails=True) as reader:
        (frame,) = reader.decode()
    expected = frame.raw.to_ndarray(
        width=THUMBNAIL[0],
        height=THUMBNAIL[1],
        format="rgb24",
        interpolation="AREA",
        src_colorspace="ITU709" if max(size) > 720 else None,
    )
    assert np.abs(frame.thumbnail - expected.astype(float)).mean() < 2
