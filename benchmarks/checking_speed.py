"""`copies` beside `index`, as whole processes on an empty cache; and its growth with a crowd."""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import SHOTLAB, measure, real_data
from shotlab import list_videos
from shotlab.core.console import print_table
from shotlab.synthetic.clips import DEMO_RATE, demo_clip
from shotlab.video.writer import write_video

CROWDS = (100, 300)


def timed(name, videos, folder):
    def run(*arguments):
        return measure(SHOTLAB, *arguments, "--library", folder / "library", SHOTLAB_CACHE=folder / "cache")

    index, first, second, listing = (
        run("index", videos),
        run("copies"),
        run("copies"),
        run("copies", "--json"),
    )
    hours = sum(file.duration_s for file in list_videos(folder / "library")) / 3600
    return {
        "videos": name,
        "index s": index.seconds,
        "first s": first.seconds,
        "second s": second.seconds,
        "rows": first.output.partition("Groups of")[0].count(".mp4") // 2,
        "--json s": listing.seconds,
        "pairs": len(json.loads(listing.output)["matches"]),
        "MB/h": sum(file.stat().st_size for file in (folder / "library").iterdir()) / 1e6 / hours,
    }


def write_crowd(folder, count, with_own_footage):
    """Every file has other bytes."""
    shared = demo_clip(0, 4)
    for number in range(count):
        frames = np.concatenate([shared, demo_clip(number + 1, 2)]) if with_own_footage else shared
        write_video(
            folder / f"{number}.mp4", frames // 2 + number % 100, DEMO_RATE, crf=str(20 + number // 100)
        )
    return folder


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = [timed("copies", real_data() / "copies/core_dataset", Path(scratch))]
    for name, with_own_footage in (("copies of one clip", False), ("with one intro", True)):
        for count in CROWDS:
            with tempfile.TemporaryDirectory() as scratch:
                videos = write_crowd(Path(scratch, "videos"), count, with_own_footage)
                rows.append(timed(f"{count} {name}", videos, Path(scratch)))
    print_table(rows)
