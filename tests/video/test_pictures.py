import struct
import zlib

import pytest

from shotlab import ShotlabError
from shotlab.video.borders import content_box
from shotlab.video.pictures import read_picture
from tests.support.libraries import clip

A = clip(1, 8)


def test_a_picture_that_would_unpack_to_gigabytes_is_refused(tmp_path):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0), b"IDAT", b"IEND"]
    body = b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    (tmp_path / "p.png").write_bytes(b"\x89PNG\r\n\x1a\n" + body)
    with pytest.raises(ShotlabError, match="more pixels than the limit"):
        read_picture(tmp_path / "p.png", 64)


@pytest.mark.parametrize("frames", [A[:1, :1, :1], A[:3, :2], A[:3, :, :3], A])
def test_pictures_without_borders_stay_whole(frames):
    assert content_box(frames).cut(frames).shape == frames.shape
