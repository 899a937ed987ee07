"""Writing H.264 files."""

import numpy as np

from shotlab.synthetic.clips import DEMO_RATE, demo_clip
from shotlab.video.writer import write_video


def test_the_same_pictures_give_the_same_file(tmp_path):
    pictures, random, files = demo_clip(1, 8), np.random.default_rng(0), set()
    for _ in range(12):
        litter = [random.bytes(size) for size in random.integers(1000, 100_000, 200)]
        del litter  # the encoder is handed this memory next
        files.add(write_video(tmp_path / "v.mp4", pictures, DEMO_RATE).read_bytes())
    assert len(files) == 1
