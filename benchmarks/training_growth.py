"""Each experiment on a generated set and on one ten times as large: three epochs and a test.

The runs share this process, so their times have no imports. The first run on a set fills an empty cache.
`python -m benchmarks.training_growth films concepts` runs only those sets.
"""

import csv
import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import quietly
from shotlab import train
from shotlab.core.console import print_table
from shotlab.formats import demo_sets

EPOCHS = 3
SETS = {  # how to write it, given a folder and a size; and its experiments
    "films": (
        lambda root, times: demo_sets.write_movienet(root, 6 * times, 100, {"place": (2048,)}),
        ["scenes", "lgss", "lgss_small", "bassl"],
    ),
    "reels": (None, ["shots"]),
    "copies": (
        lambda root, times: demo_sets.write_demo_copies(root, topics=8 * times, copies=2),
        ["siamese", "siamese_published", "trn_retrieval"],
    ),
    "topics": (
        lambda root, times: demo_sets.write_demo_orders(root, videos=3 * times),
        ["trn", "trn_reference"],
    ),
    "ranks": (
        lambda root, times: demo_sets.write_demo_ranks(root, videos=5 * times),
        ["importance", "importance_published"],
    ),
    "concepts": (
        lambda root, times: demo_sets.write_demo_concepts(root, videos=24 * times, keyframes=20),
        ["concepts", "concepts_published", "concepts_head"],
    ),
}
FURTHER = {"trn_reference": ["backbone.size=64"]}  # at 224 pixels, ResNet-50 would take most of an hour


def timed(experiment, data, folder):
    """The run's seconds, and its last epoch's row of the log."""
    overrides = f"experiment={experiment}", data, f"trainer.max_epochs={EPOCHS}", *FURTHER.get(experiment, [])
    started = time.perf_counter()
    with quietly():
        train(*overrides, f"hydra.run.dir={folder}")
    seconds = time.perf_counter() - started
    rows = csv.DictReader((folder / "logs/version_0/metrics.csv").read_text().splitlines())
    return seconds, [row for row in rows if row.get("speed/samples_per_s")][-1]


def runs_on(name, times, folder):
    write, experiments = SETS[name]
    os.environ["SHOTLAB_CACHE"] = str(folder / "cache")
    data = f"datamodule.root={folder / 'set'}" if write else f"datamodule.reels={4 * times}"
    if write:
        write(folder / "set", times)
    yield f"{experiments[0]}, on an empty cache", *timed(experiments[0], data, folder / "first")
    for experiment in experiments:
        yield experiment, *timed(experiment, data, folder / experiment)


def compare(name):
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (list(runs_on(name, times, Path(scratch, str(times)))) for times in (1, 10))
    for (experiment, small_s, _), (_, large_s, log) in zip(small, large, strict=True):
        yield {
            "experiment": experiment,
            "small s": small_s,
            "large s": large_s,
            "ratio": large_s / small_s,
            "samples a second": round(float(log["speed/samples_per_s"])),
            "waiting for data": f"{float(log['speed/data_wait']):.0%}",
        }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, quietly():
        train("experiment=scenes", "debug=fast", f"hydra.run.dir={scratch}")  # the imports
    for name in sys.argv[1:] or SETS:
        print_table(list(compare(name)), name)
