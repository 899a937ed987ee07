"""The commands beside their peers or a bare decode: whole processes, each on an empty cache.

Each ratio is taken within a round, in which the two run one after the other. The median round is reported.
`python -m benchmarks.command_speed film copies` runs only those parts.
"""

import sys
import tempfile
from pathlib import Path
from statistics import median

import av

from benchmarks.measure import SHOTLAB, bare_decode, measure, real_data
from shotlab.core.console import print_table
from shotlab.core.files import atomic

ROUNDS = 3
SCENEDETECT = Path(sys.executable).with_name("scenedetect")
VPDQ = "import sys, vpdq\nfor path in sys.argv[1:]: vpdq.computeHash(path)"
FULL_HD = Path(__file__).parents[1] / "build/edited-1080p.mp4"  # it takes minutes to make, so it is kept
FULL_HD_S, FULL_HD_RATE, FULL_HD_BITS = 240, 30, 6_000_000


def full_hd():
    """The first four minutes of `edited`, scaled up and encoded with x264's default settings."""
    if not FULL_HD.exists():
        sources = sorted((real_data() / "edited").glob("*.mp4"))
        frames = (frame for source in sources for frame in av.open(source).decode(video=0))
        with atomic(FULL_HD) as scratch, av.open(scratch, "w") as output:
            stream = output.add_stream(
                "libx264", FULL_HD_RATE, width=1920, height=1080, bit_rate=FULL_HD_BITS
            )
            stream.codec_context.thread_type = "FRAME"  # one slice a frame, as the ffmpeg command writes it
            for number, frame in zip(range(FULL_HD_S * FULL_HD_RATE), frames, strict=False):
                scaled = frame.reformat(1920, 1080, interpolation="BICUBIC")
                scaled.pts, scaled.time_base = number, 1 / stream.codec_context.framerate
                scaled.pict_type = av.video.frame.PictureType.NONE
                output.mux(stream.encode(scaled))
            output.mux(stream.encode(None))
    return FULL_HD


def ours(video, *commands):
    """The seconds and the peak memory of these commands in a row. They share a cache that starts empty."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"index": ["--library", f"{folder}/library"], "summarize": ["--out", f"{folder}/summary"]}
        costs = [
            measure(SHOTLAB, command, video, *options.get(command, []), SHOTLAB_CACHE=f"{folder}/cache")
            for command in commands
        ]
    return sum(cost.seconds for cost in costs), max(cost.private_mb for cost in costs)


def scenedetect(video):
    return measure(SCENEDETECT, "-q", "-i", video, "detect-adaptive")


def vpdq(folder):
    return measure(sys.executable, "-c", VPDQ, *folder.glob("*/*"))


PARTS = {  # the input; and for each row, our commands and their peer
    "film": (
        lambda: real_data() / "films/big_buck_bunny_full.mp4",
        [
            (["shots"], scenedetect),
            (["scenes"], bare_decode),
            (["summarize"], bare_decode),
            (["shots", "scenes", "summarize", "index"], bare_decode),
        ],
    ),
    "1080p": (full_hd, [(["shots"], scenedetect), (["index"], bare_decode)]),
    "copies": (lambda: real_data() / "copies/core_dataset", [(["index"], vpdq)]),
}


def compare(video, commands, peer):
    rounds = [(peer(video).seconds, *ours(video, *commands)) for _ in range(ROUNDS)]
    ratios = [seconds / peer_s for peer_s, seconds, _ in rounds]
    peer_s, seconds, megabytes = rounds[ratios.index(median(ratios))]
    row = {"commands": ", ".join(commands), "peer": peer.__name__, "s": seconds, "peer's s": peer_s}
    return row | {"ratio": median(ratios), "least": min(ratios), "most": max(ratios), "MB": round(megabytes)}


if __name__ == "__main__":
    ours(real_data() / "films/city_skyline_drone_slow.m4v", "summarize")  # fetches models, and compiles once
    for name in sys.argv[1:] or PARTS:
        make, rows = PARTS[name]
        print_table([compare(make(), *row) for row in rows], name)
