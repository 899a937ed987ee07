"""Training samples per second, and the share of time spent waiting for data, on cached features."""

import csv
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measure import SHOTLAB, measure, real_data

EXPERIMENTS = {
    "lgss": ("bbc", "datamodule=bbc"),
    "scenes": ("bbc", "datamodule=bbc"),
    "siamese": ("copies",),
    "trn": ("copies",),
    "importance": ("keyframes",),
    "concepts_head": ("concepts",),
    "shots": (None, "datamodule.reels=40"),
}

if __name__ == "__main__":
    for name, (folder, *overrides) in EXPERIMENTS.items():
        with tempfile.TemporaryDirectory() as run:
            overrides += [f"datamodule.root={real_data() / folder}"] if folder else []
            measure(
                SHOTLAB,
                "train",
                f"experiment={name}",
                *overrides,
                "trainer.max_epochs=4",
                f"hydra.run.dir={run}",
                *sys.argv[1:],
            )
            rows = [
                row
                for row in csv.DictReader(Path(run, "logs/version_0/metrics.csv").read_text().splitlines())
                if row["speed/data_wait"]
            ]
        rate, wait = (
            median(float(row[f"speed/{key}"]) for row in rows[1:]) for key in ("samples_per_s", "data_wait")
        )
        print(f"{name}: {rate:.0f} samples/s, {wait:.0%} waiting for data", flush=True)
