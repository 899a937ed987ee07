"""Pictures against the standards' own formulas."""

import av
import numpy as np
import pytest
from av.codec.context import Flags

from references.plain_writer import encode
from shotlab import ShotlabError
from shotlab.video.reader import VideoReader
from tests.support.videos import decode

BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def flat_video(path, rgb, weights, size=(64, 64), **tags):
    """One colour, coded with these weights of red and blue."""
    luma = weights[0] * rgb[0] + (1 - sum(weights)) * rgb[1] + weights[1] * rgb[2]
    blue, red = (rgb[2] - luma) / (2 - 2 * weights[1]), (rgb[0] - luma) / (2 - 2 * weights[0])
    levels = np.array([16 + 219 * luma, 128 + 224 * blue, 128 + 224 * red]).round().astype(np.uint8)
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 25, width=size[0], height=size[1], pix_fmt="yuv444p")
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        frame = av.VideoFrame.from_ndarray(np.tile(levels[:, None, None], (1, *size[::-1])), "yuv444p")
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


@pytest.mark.parametrize(("size", "weights"), [((1280, 720), (0.2126, 0.0722)), ((720, 576), (0.299, 0.114))])
def test_untagged_video_is_read_as_players_read_it(tmp_path, size, weights):
    shown = decode(flat_video(tmp_path / "v.mkv", (0.8, 0.2, 0.1), weights, size))[1][0, 9, 9]
    assert shown.tolist() == pytest.approx([204, 51, 26], abs=3)


def test_hdr_red_is_red_and_its_white_is_bright(tmp_path):
    def shown(colour):
        signal = pq(203 * BT709_TO_BT2020 @ colour)  # at the brightness of paper white
        tags = {"colorspace": 9, "color_primaries": 9, "color_trc": 16}
        return decode(flat_video(tmp_path / "v.mkv", signal, (0.2627, 0.0593), **tags))[1][0, 9, 9].tolist()

    red, white = shown([1, 0, 0]), shown([1, 1, 1])
    assert red[0] > 170 and max(red[1:]) < 0.35 * red[0], red
    assert min(white) > 170 and np.ptp(white) <= 3, white


@pytest.mark.parametrize("longest", [640, 160])
def test_two_fields_do_not_show_as_a_comb_or_a_ghost(tmp_path, longest):
    picture = np.zeros((360, 640, 3), np.uint8)
    picture[0::2, :320], picture[1::2, 320:] = 255, 255

    def interlace(stream):
        stream.codec_context.flags |= Flags.interlaced_dct

    with VideoReader(encode(tmp_path / "v.mp4", [picture] * 3, prepare=interlace)) as reader:
        shown = next(reader.decode()).fitted(longest)
    left = shown[4:-4, 4 : longest // 3]
    assert left.min() > 200 or left.max() < 55


def test_a_matrix_that_cannot_be_converted_is_named(tmp_path):
    with pytest.raises(ShotlabError, match=r"v\.mkv: FFmpeg cannot convert its colours"):
        decode(flat_video(tmp_path / "v.mkv", (1, 0, 0), (0.3, 0.1), colorspace=8))
