"""Training on generated place features of MovieNet's size: 318 films, 500,000 shots, 4 GB."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure

FILMS, SHOTS = 318, 1573


def counted_training(overrides):
    """Train, and print how many per-shot files were opened."""
    from shotlab.training.entry import main

    opened = set()
    sys.addaudithook(lambda event, args: event == "open" and "/shot_" in str(args[0]) and opened.add(args[0]))
    sys.argv[1:] = overrides
    main()
    print(sum(str(path).endswith(".npy") for path in opened))


def compare_starts(folder):
    from shotlab.formats.demo_sets import write_movienet

    write_movienet(folder / "set", FILMS, SHOTS, {"place": (2048,)})
    # An epoch takes hours on a CPU. These steps draw their windows from all of the training films.
    overrides = [f"datamodule.root={folder}/set", f"hydra.run.dir={folder}/run", "experiment=lgss"]
    overrides += ["trainer.max_epochs=1", "+trainer.limit_train_batches=20"]
    overrides += ["+trainer.limit_val_batches=2", "+trainer.limit_test_batches=2"]
    for start in ("first", "second"):
        cost = measure(sys.executable, "-m", __spec__.name, *overrides, SHOTLAB_CACHE=folder / "cache")
        opened = cost.output.split()[-1]
        print(
            f"{start} start: {cost.seconds:.0f} s, {cost.private_mb:.0f} MB private, {opened} shot files read"
        )


if __name__ == "__main__":
    if len(sys.argv) > 1:
        counted_training(sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare_starts(Path(scratch))
