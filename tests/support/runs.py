"""Starting training runs, and reading what they leave."""

import csv
import json
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch

from shotlab.synthetic.films import demo_film

TRAIN = sys.executable, Path(__file__).parents[2] / "train.py"


def options(group):
    return sorted(file.name.removesuffix(".yaml") for file in (files("shotlab.conf") / group).iterdir())


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def leaderboard(folder):
    return table(folder / "leaderboard.csv")


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def weights_of(folder, name="last"):
    return torch.load(folder / f"checkpoints/{name}.ckpt", weights_only=True)["state_dict"]


def scores_of(metrics):
    return {key: value for key, value in metrics.items() if key.startswith("test/")}


def write_films(root, seeds, shapes=None, shots=40):
    """Generated episodes in BBC's layout. Sets with different seeds share no film."""
    for seed in seeds:
        film, folder = demo_film(seed, shots, shapes or {"vgg19": (48,), "hsv": (24,)}), root / f"{seed:02}"
        folder.mkdir(parents=True)
        np.savetxt(folder / "shots.txt", np.column_stack([film.edges[:-1], film.edges[1:] - 1]), "%d")
        (folder / "scenes.txt").write_text(",".join(map(str, [0, *(np.flatnonzero(film.labels) + 1), shots])))
        np.savez(folder / "features.npz", **film.features)
    return root


SCENES = "experiment=scenes", "datamodule=bbc", "trainer.max_epochs=2"
SMALL_LGSS = "model.net.hidden=8", "model.net.channels=8"
# What makes each experiment quick on its demo data.
SMALL = {
    "bassl": ["datamodule.modalities=[place]"],
    "lgss": [*SMALL_LGSS, "datamodule.batch_size=16"],
    "shots": ["datamodule.root=demo", "datamodule.reels=2"],
    "siamese": ["model.net.layers=[32,16]", "datamodule.batch_size=8"],
    "trn": ["datamodule.frames=9", "backbone.size=64"],
}


def small(experiment):
    return f"experiment={experiment}", *SMALL.get(experiment.split("_")[0], [])
