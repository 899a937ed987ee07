"""The published concept protocol beside a plain GridSearchCV on the same folds."""

import json
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks.measure import SHOTLAB, cold, real_data
from references.plain_svms import published_protocol
from shotlab.concepts.svm_search import KernelSearch
from shotlab.datamodules.multisensor import Multisensor
from shotlab.features.weights import BackboneSpec

COSTS = [10.0**power for power in range(-8, 9)]

if __name__ == "__main__":
    root = real_data() / "concepts"
    with tempfile.TemporaryDirectory() as run:
        ours = cold(
            SHOTLAB,
            "train",
            "experiment=concepts_published",
            f"datamodule.root={root}",
            f"hydra.run.dir={run}",
        )
        scores = json.loads(Path(run, "metrics.json").read_text())
    data = Multisensor(root, asdict(BackboneSpec.named(None)), shared_folds=False)
    data.load()
    start = time.perf_counter()
    search = KernelSearch(data.features.open(), data.video_of, COSTS)
    for labels, folds in zip(data.labels.T, data.video_folds.T, strict=True):
        for fold in range(data.folds):
            search.published(np.flatnonzero(folds[data.video_of] != fold), labels)
    grid, start = time.perf_counter() - start, time.perf_counter()
    plain = published_protocol(data.features.open(), data.labels, data.video_of, data.video_folds, COSTS)
    peer = time.perf_counter() - start
    print(
        f"the same searches: {grid:.1f} s against GridSearchCV's {peer:.1f} s, {peer / grid:.1f} times as fast"
    )
    print(f"our whole process, with imports, a model on all videos and the report: {ours.seconds:.1f} s")
    for name, value in plain.items():
        print(f"{name}: {scores[name]:.4f} against {value:.4f}")
