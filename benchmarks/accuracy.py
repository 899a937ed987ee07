"""The experiments' test scores on real data, with their baselines and intervals, over folds or seeds."""

import sys
import tempfile

from benchmarks.measure import SHOTLAB, measure, real_data

SCENES = "experiment=scenes datamodule=bbc"
EXPERIMENTS = {  # in each, {} is the folder of real data
    "scenes": f"{SCENES} datamodule.root={{}}/bbc datamodule.fold=0,1,2",
    "bbc_to_ovsd": f"{SCENES} datamodule.root={{}}/bbc datamodule.test_root={{}}/ovsd datamodule.fold=0,1,2",
    "ovsd_to_bbc": f"{SCENES} datamodule.root={{}}/ovsd datamodule.test_root={{}}/bbc datamodule.fold=0,1,2",
    "bbc_and_ovsd": f"{SCENES} datamodule.root=[{{}}/bbc,{{}}/ovsd] datamodule.fold=0,1,2",
    "lgss": "experiment=lgss datamodule=bbc datamodule.root={}/bbc datamodule.fold=0,1,2",
    "lgss_small": "experiment=lgss_small datamodule=bbc datamodule.root={}/bbc datamodule.fold=0,1,2 "
    "model.net.fusion=fixed,attention",
    "siamese": "experiment=siamese datamodule.root={}/copies datamodule.fold=0,1,2",
    "siamese_published": "experiment=siamese_published datamodule.root={}/copies datamodule.fold=0,1,2",
    "trn": "experiment=trn datamodule.root={}/copies",
    "trn_retrieval": "experiment=trn_retrieval datamodule.root={}/copies datamodule.fold=0,1,2,3",
    "importance": "experiment=importance datamodule.root={}/keyframes datamodule.fold=0,1,2,3,4",
    "importance_published": "experiment=importance_published datamodule.root={}/keyframes datamodule.fold=0,1,2,3,4",
    "concepts": "experiment=concepts datamodule.root={}/concepts seed=0,1,2,3",
    "concepts_published": "experiment=concepts_published datamodule.root={}/concepts seed=0,1,2,3",
    "concepts_head": "experiment=concepts_head datamodule.root={}/concepts seed=0,1,2,3",
}

if __name__ == "__main__":
    for name in sys.argv[1:] or EXPERIMENTS:
        overrides = [each.replace("{}", str(real_data())) for each in EXPERIMENTS[name].split()]
        with tempfile.TemporaryDirectory() as sweep:
            cost = measure(SHOTLAB, "train", "-m", *overrides, f"hydra.sweep.dir={sweep}")
            print(f"{name}: {cost.seconds:.0f} s\n{measure(SHOTLAB, 'report', sweep).output}", flush=True)
