"""Eight processes that start at once on a warm cache: the time until all are ready, beside that of their imports."""

import multiprocessing
import os
import sys
import tempfile
import time

from benchmarks.measure import real_data

PROCESSES = 8
EXPERIMENTS = {
    "scenes": ("bbc", "datamodule=bbc"),
    "siamese": ("copies",),
    "trn": ("copies",),
    "importance": ("keyframes",),
    "concepts": ("concepts",),
}


def get_ready(overrides):
    """When the imports were done, and when the data and the model were."""
    from hydra import compose, initialize_config_module
    from omegaconf import OmegaConf

    from shotlab.training import entry  # noqa: F401  (all that a run imports)
    from shotlab.training.launch import job

    imported = time.time()
    with initialize_config_module("shotlab.conf"):
        config = compose("train", list(overrides))
    OmegaConf.resolve(config)
    job.assemble(config, *job.read_data(config), [])
    return imported, time.time()


def start(count, overrides):
    began = time.time()
    with multiprocessing.get_context("spawn").Pool(count, maxtasksperchild=1) as pool:
        times = pool.map(get_ready, [overrides] * count, chunksize=1)
    return [max(each) - began for each in zip(*times, strict=True)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["SHOTLAB_CACHE"] = cache
        for name in sys.argv[1:] or EXPERIMENTS:
            folder, *overrides = EXPERIMENTS[name]
            overrides += [f"experiment={name}", f"datamodule.root={real_data() / folder}"]
            start(1, overrides)
            importing, ready = start(PROCESSES, overrides)
            print(f"{name}: imported in {importing:.1f} s, ready in {ready:.1f} s, {ready / importing:.2f}")
