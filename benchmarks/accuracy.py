"""The experiments' test scores on real data, with their baselines, averaged over folds or seeds."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import SHOTLAB, measure, real_data
from shotlab.core.console import print_table

BBC = "bbc", "datamodule=bbc", "datamodule.fold=0,1,2"
EXPERIMENTS = {
    "scenes": BBC,
    "lgss": BBC,
    "siamese": ("copies", "datamodule.fold=0,1,2"),
    "siamese_published": ("copies", "datamodule.fold=0,1,2"),
    "trn": ("copies",),
    "importance": ("keyframes", "datamodule.fold=0,1,2,3,4"),
    "importance_published": ("keyframes", "datamodule.fold=0,1,2,3,4"),
    "concepts": ("concepts", "seed=0,1,2,3"),
    "concepts_published": ("concepts", "seed=0,1,2,3"),
    "concepts_head": ("concepts", "seed=0,1,2,3"),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or EXPERIMENTS:
        folder, *overrides = EXPERIMENTS[name]
        with tempfile.TemporaryDirectory() as sweep:
            where = f"datamodule.root={real_data() / folder}", f"hydra.sweep.dir={sweep}"
            cost = measure(SHOTLAB, "train", "-m", f"experiment={name}", *overrides, *where)
            runs = [json.loads(path.read_text()) for path in Path(sweep).glob("*/metrics.json")]
        tables = [
            {name: {key[5:]: value for key, value in run.items() if key.startswith("test/")}} | run["beside"]
            for run in runs
        ]
        rows = [
            {"method": method}
            | {key: float(np.mean([table[method][key] for table in tables])) for key in scores}
            for method, scores in tables[0].items()
        ]
        print_table(rows, f"{name}: {len(runs)} run(s), {cost.seconds / len(runs):.0f} s each")
