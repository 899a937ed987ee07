"""`shots` and `scenes` on a ten-minute film, as whole processes on a cold feature cache, beside peers."""

import sys
import tempfile
from pathlib import Path

import av

from benchmarks.measure import SHOTLAB, bare_decode, cold, measure, real_data

ROUNDS = 2


def loop(source, target, times):
    with av.open(target, "w") as output:
        copy = None
        for turn in range(times):
            with av.open(source) as container:
                stream = container.streams.video[0]
                copy = copy or output.add_stream_from_template(stream)
                for packet in container.demux(stream):
                    if packet.size:
                        packet.pts += turn * stream.duration
                        packet.dts += turn * stream.duration
                        packet.stream = copy
                        output.mux(packet)


if __name__ == "__main__":
    film = real_data() / "films/big_buck_bunny_full.mp4"
    scenedetect = Path(sys.executable).with_name("scenedetect")
    runs = {
        "decode": lambda: bare_decode(film),
        "decode, threaded": lambda: bare_decode(film, threaded=True),
        "scenedetect": lambda: measure(scenedetect, "-q", "-i", film, "detect-adaptive"),
        "shots": lambda: cold(SHOTLAB, "shots", film),
        "scenes": lambda: cold(SHOTLAB, "scenes", film),
    }
    rounds = [{name: run() for name, run in runs.items()} for _ in range(ROUNDS)]
    best = {name: min((costs[name] for costs in rounds), key=lambda cost: cost.seconds) for name in runs}
    for name, cost in best.items():
        print(f"{name}: {cost.seconds:.1f} s, {cost.private_mb:.0f} MB")
    for ours, peer in (("shots", "scenedetect"), ("scenes", "decode"), ("scenes", "decode, threaded")):
        print(f"{ours} / {peer}: {best[ours].seconds / best[peer].seconds:.2f}")
    with tempfile.TemporaryDirectory() as scratch:
        loop(film, Path(scratch, "ten.mp4"), 10)
        for command in ("shots", "scenes"):
            ten, one = cold(SHOTLAB, command, Path(scratch, "ten.mp4")), best[command]
            print(f"{command}, looped ten times: {ten.seconds / one.seconds:.1f} times the time, ", end="")
            print(f"{ten.private_mb / one.private_mb:.2f} times the memory")
