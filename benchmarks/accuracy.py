"""The experiments' test scores on real data, with their baselines and intervals, over folds or seeds."""

import sys
import tempfile

from benchmarks.measure import SHOTLAB, measure, quietly, real_data
from shotlab import train

SCENES = "experiment=scenes datamodule=bbc"
RESTRAINED = "model.net.dropout=0.95 model.net.hidden=4 model.optimizer.weight_decay=1.5"
GESTURES = "experiment=trn datamodule.root={}/gestures"
FIGHTS = "experiment=trn datamodule.root={}/fights datamodule.fold=0,1,2,3,4"
EXPERIMENTS = {  # in each, {} is the folder of real data
    "scenes": f"{SCENES} datamodule.root={{}}/bbc datamodule.fold=0,1,2",
    "bbc_to_ovsd": f"{SCENES} datamodule.root={{}}/bbc datamodule.test_root={{}}/ovsd datamodule.fold=0,1,2",
    "ovsd_to_bbc": f"{SCENES} datamodule.root={{}}/ovsd datamodule.test_root={{}}/bbc datamodule.fold=0,1,2",
    "bbc_and_ovsd": f"{SCENES} datamodule.root=[{{}}/bbc,{{}}/ovsd] datamodule.fold=0,1,2",
    "restrained": f"{SCENES} datamodule.root={{}}/bbc datamodule.fold=0,1,2 {RESTRAINED}",
    "restrained_to_ovsd": f"{SCENES} datamodule.root={{}}/bbc datamodule.test_root={{}}/ovsd datamodule.fold=0,1,2 "
    + RESTRAINED,
    "lgss": "experiment=lgss datamodule=bbc datamodule.root={}/bbc datamodule.fold=0,1,2",
    "lgss_small": "experiment=lgss_small datamodule=bbc datamodule.root={}/bbc datamodule.fold=0,1,2",
    "siamese": "experiment=siamese datamodule.root={}/copies datamodule.fold=0,1,2",
    "siamese_published": "experiment=siamese_published datamodule.root={}/copies datamodule.fold=0,1,2",
    "gestures": GESTURES,
    "gestures_shuffled": f"{GESTURES} datamodule.frame_order=shuffle",
    "gestures_fine_tuned": f"{GESTURES} model.fine_tune=true",
    "fights": FIGHTS,
    "trn": "experiment=trn datamodule.root={}/copies datamodule.fold=0,1,2,3,4",
    "trn_retrieval": "experiment=trn_retrieval datamodule.root={}/copies datamodule.fold=0,1,2,3",
    "importance": "experiment=importance datamodule.root={}/keyframes datamodule.fold=0,1,2,3,4",
    "importance_published": "experiment=importance_published datamodule.root={}/keyframes datamodule.fold=0,1,2,3,4",
    "concepts": "experiment=concepts datamodule.root={}/concepts seed=0,1,2,3",
    "concepts_published": "experiment=concepts_published datamodule.root={}/concepts seed=0,1,2,3",
    "concepts_head": "experiment=concepts_head datamodule.root={}/concepts seed=0,1,2,3",
}


def sweep(name, folder):
    overrides = [each.replace("{}", str(real_data())) for each in EXPERIMENTS[name].split()]
    train("-m", *overrides, f"hydra.sweep.dir={folder}/runs")


def after_pretraining(folder):
    """`lgss_small`, from the weights that `bassl` gives on each fold's own training films."""
    for fold in range(3):
        data = "datamodule=bbc", f"datamodule.root={real_data()}/bbc", f"datamodule.fold={fold}"
        train("experiment=bassl", *data, f"hydra.run.dir={folder}/bassl/{fold}")
        start = f"init_from={folder}/bassl/{fold}/checkpoints/best.ckpt"
        train("experiment=lgss_small", *data, start, f"hydra.run.dir={folder}/runs/{fold}")


if __name__ == "__main__":
    for name in sys.argv[1:] or [*EXPERIMENTS, "bassl"]:
        with tempfile.TemporaryDirectory() as scratch:
            with quietly():
                after_pretraining(scratch) if name == "bassl" else sweep(name, scratch)
            print(f"{name}\n{measure(SHOTLAB, 'report', f'{scratch}/runs').output}", flush=True)
