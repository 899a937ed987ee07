"""Small videos with known content."""

import numpy as np

from shotlab.synthetic.clips import demo_shot
from shotlab.video.reader import VideoReader

CODECS = [
    ("mp4", "libx264"), ("mp4", "libx265"), ("mov", "mjpeg"), ("mkv", "ffv1"), ("webm", "libvpx-vp9"),
    ("avi", "mpeg4"), ("avi", "libx264"), ("ts", "libx264"), ("m2ts", "mpeg2video"), ("mpg", "mpeg2video"),
    ("flv", "flv"), ("ogv", "libvpx"), ("gif", "gif"), ("wmv", "wmv2"), ("h264", "libx264"),
]  # fmt: skip


def decode(path):
    with VideoReader(path) as reader:
        frames = [(frame.time_s, frame.fitted(10_000)) for frame in reader.decode()]
    return [time_s for time_s, _ in frames], np.stack([picture for _, picture in frames])


def reel(*seeds, frames=36):
    return np.concatenate([demo_shot(seed, frames) for seed in seeds])


def blend(leaving, coming):
    share = np.linspace(0, 1, len(leaving) + 2)[1:-1, None, None, None]
    return (leaving * (1 - share) + coming * share).astype(np.uint8)


def tone(hertz, seconds):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(16_000 * seconds)) / 16_000)


def wait_until_at(page, selector, time_s):
    """Wait until a video on a page has a decoded picture at this time of the browser's clock."""
    page.wait_for_function(
        """([selector, time_s]) => {
            const video = document.querySelector(selector);
            return !video.seeking && video.videoWidth > 0 && Math.abs(video.currentTime - time_s) < 0.01;
        }""",
        arg=[selector, time_s],
    )
