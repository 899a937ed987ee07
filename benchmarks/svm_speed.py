"""The published concept protocol, as a whole process, beside a plain GridSearchCV on the same folds."""

import json
import tempfile
import time
from pathlib import Path

from benchmarks.measure import SHOTLAB, cold, real_data
from tests.references.plain_svms import published_protocol
from tests.test_concepts import loaded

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
    data, start = loaded(root), time.perf_counter()
    plain = published_protocol(
        data.features.open(), data.labels, data.video_of, data.video_folds, [0.01, 0.1, 1, 10, 100, 1000]
    )
    seconds = time.perf_counter() - start
    print(
        f"ours: {ours.seconds:.1f} s; GridSearchCV: {seconds:.1f} s; {seconds / ours.seconds:.1f} times as fast"
    )
    for name, value in plain.items():
        print(f"{name}: {scores[name]:.4f} against {value:.4f}")
