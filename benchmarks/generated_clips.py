"""The default clip classifier on moving boxes: directions with augmentation on, and a rare class."""

import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import quietly
from shotlab import train
from shotlab.formats.demo_sets import write_demo_motions
from shotlab.synthetic.motions import DIRECTIONS

DRAWS = 4  # of the sets with a rare class


def accuracy(clips, tested, first_seed, *overrides):
    """With `tested` further clips of each class."""
    with tempfile.TemporaryDirectory() as scratch, quietly():
        root, run = Path(scratch, "set"), Path(scratch, "run")
        write_demo_motions(root / "train", clips, first_seed)
        write_demo_motions(root / "test", dict.fromkeys(clips, tested), first_seed + 500)
        train("experiment=trn", f"datamodule.root={root}", f"hydra.run.dir={run}", *overrides)
        return json.loads((run / "metrics.json").read_text())["test/accuracy"]


if __name__ == "__main__":
    print(f"four directions: {accuracy(dict.fromkeys(DIRECTIONS, 16), 25, 0, 'datamodule.augment=true'):.3f}")
    for common in (4, 48):
        scores = [accuracy({"left": 4, "right": common}, 30, 1000 * draw) for draw in range(DRAWS)]
        print(f"4 clips beside {common}: {np.mean(scores):.3f}, from {min(scores):.3f} to {max(scores):.3f}")
