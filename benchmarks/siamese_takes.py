"""Whether the Siamese net tells copies from other takes, trained with and without other moments as negatives."""

import csv
import json
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.measure import quietly, real_data
from shotlab import train
from shotlab.core.console import print_table

FOLDS, RECALL = 3, 0.9


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def run(folder, *overrides):
    """Copies are the test's, of unseen topics. Takes are paired within each action and group."""
    data = f"datamodule.root={real_data()}/copies", f"datamodule.predict_root={real_data()}/takes"
    with quietly():
        train("experiment=siamese", *data, *overrides, f"hydra.run.dir={folder}")
    copies = [
        float(row["similarity"]) for row in rows_of(folder / "test/predictions.csv") if row["copy"] == "1"
    ]
    predicted = rows_of(folder / "predict/predictions.csv")
    vectors = {row["video"]: np.array(list(row.values())[1:], float) for row in predicted}
    pairs = [(a, b) for a, b in combinations(vectors, 2) if a.split("_")[:2] == b.split("_")[:2]]
    takes = np.array([np.dot(vectors[a], vectors[b]) for a, b in pairs])
    return {
        "micro-AP of copies": json.loads((folder / "metrics.json").read_text())["test/micro_AP"],
        "AUC, copies against takes": roc_auc_score([1] * len(copies) + [0] * len(takes), [*copies, *takes]),
        f"takes taken for copies at recall {RECALL}": (takes >= np.quantile(copies, 1 - RECALL)).mean(),
    }


if __name__ == "__main__":
    table = []
    for name, overrides in {"default": [], "other moments": ["datamodule.other_moments=true"]}.items():
        with tempfile.TemporaryDirectory() as scratch:
            runs = [
                run(Path(scratch, str(fold)), f"datamodule.fold={fold}", *overrides) for fold in range(FOLDS)
            ]
        table.append({"training": name} | {key: np.mean([each[key] for each in runs]) for key in runs[0]})
    print_table(table)
