"""`--help` beside importing Lightning, and each command on a video and on ten times as much."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import SHOTLAB, cold, measure, real_data
from benchmarks.video_speed import loop

if __name__ == "__main__":
    commands = (SHOTLAB, "--help"), (sys.executable, "-c", "import lightning")
    ours, lightning = (min(measure(*command).seconds for _ in range(3)) for command in commands)
    print(f"--help: {ours:.2f} s, {ours / lightning:.2f} of the time to import Lightning")
    with tempfile.TemporaryDirectory() as scratch:
        one, ten = real_data() / "films/sintel_trailer.mp4", Path(scratch, "ten.mp4")
        loop(one, ten, 10)
        for command, option in (("index", "--library"), ("summarize", "--out"), ("concepts", "--labels")):
            small, large = (
                cold(SHOTLAB, command, video, option, Path(scratch, command + video.stem))
                for video in (one, ten)
            )
            print(f"{command}: {small.seconds:.0f} s to {large.seconds:.0f} s, ", end="")
            print(f"{small.private_mb:.0f} MB to {large.private_mb:.0f} MB")
