"""Augmented training batches, beside a plain loader; and how long a GPU's steps would wait for ours."""

import os
import tempfile
import time
from itertools import islice

import numpy as np
import torch
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from benchmarks.gpu_check import MOVIENET_WIDTHS, SHOTS_PER_FILM
from benchmarks.measure import quietly, real_data
from shotlab.core.cache.packing import pack
from shotlab.core.threads import CORES
from shotlab.datamodules.augmentation import augmented
from shotlab.datamodules.films import Windows
from shotlab.datamodules.vcdb_segments import VCDBSegments
from shotlab.features.weights import BackboneSpec

SETS = ("gestures", "fights", "copies")
BATCHES, BATCH, FRAMES = 10, 16, 16
BACKBONE = BackboneSpec.named(None)
FILMS, LGSS_BATCH = 40, 128
# In place of a GPU, the consumer sleeps for a step. LGSS's took this long on an H100; the other is a guess.
LGSS_STEP_S, FINE_TUNING_STEP_S = 0.033, 0.05


class PlainClips:
    """Each clip is decoded from its own file by decord, and transformed by torchvision as ours are."""

    def __init__(self, videos):
        self.clips = [(video.footage.video.path, span) for video in videos for span in video.spans_s]
        crop = v2.RandomResizedCrop(BACKBONE.size, (0.7, 1), (1 / 1.15, 1.15))
        self.transform = v2.Compose([crop, v2.ColorJitter(0.2, 0.2)])

    def __len__(self):
        return len(self.clips)

    def __getitem__(self, index):
        import decord

        path, span_s = self.clips[index]
        reader = decord.VideoReader(str(path), num_threads=1)
        numbers = (np.linspace(*span_s, FRAMES) * reader.get_avg_fps()).astype(int).clip(max=len(reader) - 1)
        return self.transform(torch.from_numpy(reader.get_batch(numbers).asnumpy()).permute(0, 3, 1, 2))


def clips_per_s(loader, use=lambda batch: None):
    """The best of three epochs' beginnings, after one that starts the workers."""
    seconds = []
    for _ in range(4):
        started = time.perf_counter()
        for batch in islice(loader, BATCHES):
            use(batch)
        seconds.append(time.perf_counter() - started)
    return min(BATCHES * BATCH, len(loader.sampler)) / min(seconds[1:])


def loaded(root, **settings):
    with quietly():
        (data := VCDBSegments(root, vars(BACKBONE), augment=True, **settings)).load()
    return data


def ours(data, workers):
    data.num_workers = workers
    return clips_per_s(data.train_dataloader(), lambda batch: augmented(batch["frames"], data.augmentation))


def waiting(loader, step_s):
    """In the second epoch, as `speed/data_wait` measures it."""
    for _ in range(2):
        loader.waited_s, started = 0.0, time.perf_counter()
        for _ in loader:
            time.sleep(step_s)
    return loader.waited_s / (time.perf_counter() - started)


def compare(root):
    data = loaded(root)
    items = PlainClips([video.item for video in data.parts["train"]])
    plain = max(
        clips_per_s(DataLoader(items, BATCH, shuffle=True, num_workers=count, persistent_workers=count > 0))
        for count in (0, CORES)
    )
    stored = ours(data, 0)
    os.environ["SHOTLAB_CACHE_GB"] = "0.1"  # too small for the frames
    try:
        compressed = max(ours(loaded(root), workers) for workers in (0, CORES))
    finally:
        del os.environ["SHOTLAB_CACHE_GB"]
    print(
        f"{root.name}: plain {plain:.0f} clips/s; ours {stored:.0f}, {stored / plain:.1f} times as fast; "
        f"compressed {compressed:.0f}, {compressed / plain:.1f} times"
    )


def simulate_gpu(root):
    random = np.random.default_rng(0)

    def rows(film, name):
        shape = SHOTS_PER_FILM, *MOVIENET_WIDTHS[name]
        return pack(("benchmark", film, name), [], lambda: random.random(shape, np.float32))

    labels = np.zeros(SHOTS_PER_FILM - 1, int)
    films = [(labels, {name: rows(film, name) for name in MOVIENET_WIDTHS}) for film in range(FILMS)]
    data = loaded(root, fine_tune=True)
    for data.num_workers in (0, CORES):
        data.batch_size = BATCH
        clips = waiting(data.train_dataloader(), FINE_TUNING_STEP_S)
        data.batch_size = LGSS_BATCH
        windows = waiting(data.training_loader(Windows(films, 10, 3)), LGSS_STEP_S)
        print(
            f"simulated, {data.num_workers} worker(s): fine-tuning waits {clips:.0%}, and LGSS {windows:.0%}"
        )


if __name__ == "__main__":
    for name in SETS:
        with tempfile.TemporaryDirectory() as os.environ["SHOTLAB_CACHE"]:
            compare(real_data() / name)
    with tempfile.TemporaryDirectory() as os.environ["SHOTLAB_CACHE"]:
        simulate_gpu(real_data() / SETS[0])
