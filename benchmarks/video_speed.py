"""`shots` and `scenes` on a ten-minute film, as whole processes on a cold feature cache, beside peers."""

import sys
from pathlib import Path

from benchmarks.measure import SHOTLAB, bare_decode, cold, measure, real_data

ROUNDS = 2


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
