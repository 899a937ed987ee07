"""Every experiment and pretrained model on a GPU, in mixed precision, beside the CPU. All data is generated.

The exit status is 1 if a step fails, a score or a feature strays from the CPU's, or the GPU waits for data.
"""

import argparse
import csv
import io
import json
import math
import multiprocessing
import os
import struct
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from importlib.resources import files
from itertools import cycle, takewhile
from pathlib import Path

import numpy as np

LEAST_COSINE = 0.999  # between a picture's outputs on the GPU and on the CPU
MOST_SCORE_GAP = 0.05  # the demo sets are so small that one changed rank moves a score by hundredths
MOST_WAITING = 0.1  # of the time of an epoch on a large set
WARM_UP_S, TIMED_S = 6.0, 2.0
FULL_HD, FRAME_RATE = (1920, 1080), 24
PICTURE_SIZES = {
    "pooling": (288, 160),
    "maps": (160, 160),
    "detection": (480, 270),
    "attention": (448, 252),
    "regions": (294, 168),
    "siglip": (224, 224),
}
# A score after one epoch is mostly ties, which rounding reorders.
EPOCHS = {"concepts": 1, "concepts_published": 1, "importance": 20, "importance_published": 60, "shots": 15}
USUAL_EPOCHS = 8
SETTINGS = {"shots": ["datamodule.root=demo", "datamodule.reels=2", "datamodule.batch_size=1"]}
# Paths that the plain experiments, on their cached features, do not take.
VARIANTS = {
    "trn, fine-tuned": ["experiment=trn", "model.fine_tune=true"],
    "siamese, augmented": ["experiment=siamese", "datamodule.augment=true"],
    "lgss, in float16": ["experiment=lgss", "trainer.precision=16-mixed"],
}
MOVIENET_WIDTHS = {"place": (2048,), "cast": (512,), "action": (512,), "audio": (512,)}
SHOTS_PER_FILM, SHOTS_PER_WINDOW = 1573, 10
LONGEST_EPOCH = "00:00:01:30"

faults = []


@contextmanager
def step(name):
    """A step that fails is reported with its output, and the others still run."""
    log = io.StringIO()
    try:
        with redirect_stdout(log), redirect_stderr(log):
            yield (lines := [])
    except Exception:
        faults.append(name)
        lines = ["FAILED", log.getvalue()[-1000:], traceback.format_exc()]
    print(f"{name}: " + "\n".join(lines), flush=True)


def is_there(source):
    from shotlab.core.errors import ModelError
    from shotlab.features.weights import model_folder

    try:
        return bool(model_folder(source))
    except ModelError:
        return False


def stand_ins(name, scratch):
    """Overrides for an experiment whose pretrained model is not among the weights."""
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    from shotlab.features.weights import DEFAULT_DETECTOR, BackboneSpec

    if name == "trn_reference" and not is_there(BackboneSpec.named("resnet50").source):
        return ["backbone=mobilenet"]
    if name.startswith("importance") and not is_there(DEFAULT_DETECTOR):
        if not (folder := scratch / "untrained-detector").exists():
            config = DetrConfig(backbone_config=ResNetConfig(out_features=["stage4"]), num_labels=80)
            DetrForObjectDetection(config).save_pretrained(folder)
        return [f"datamodule.detector={folder}"]
    return []


def check_features(job, source, device):
    from shotlab.features.networks import TorchRunner
    from shotlab.synthetic.collage import collage

    random = np.random.default_rng(0)
    pictures = [collage(random, *PICTURE_SIZES[job]) for _ in range(4)]
    runner, reference = TorchRunner(job, source, device), TorchRunner(job, source, "cpu")
    cosines = [
        np.vdot(ours, theirs) / np.linalg.norm(ours) / np.linalg.norm(theirs)
        for outputs in zip(runner.run(pictures), reference.run(pictures), strict=True)
        for ours, theirs in zip(*outputs, strict=True)
    ]
    assert min(cosines) >= LEAST_COSINE, f"a cosine of {min(cosines):.5f} with the CPU's outputs"
    early, warm = (pictures_per_s(runner, pictures, seconds) for seconds in (WARM_UP_S, TIMED_S))
    return f"least cosine {min(cosines):.5f}; {early:.0f} pictures/s at first, then {warm:.0f}"


def pictures_per_s(runner, pictures, seconds):
    started = time.perf_counter()
    in_time = takewhile(lambda _: time.perf_counter() - started < seconds, cycle(pictures))
    return sum(1 for _ in runner.run(in_time)) / (time.perf_counter() - started)


def time_indexing(scratch, videos, seconds):
    """Beside a bare decode, which shows whether the model holds decoding up."""
    import av

    from shotlab import index_videos
    from shotlab.core.threads import map_in_threads
    from shotlab.synthetic.clips import demo_clip
    from shotlab.video.pictures import resize
    from shotlab.video.writer import write_video

    def decode(path):
        with av.open(path) as container:
            container.streams.video[0].thread_type = "AUTO"
            return sum(1 for _ in container.decode(video=0))

    pictures = (resize(picture, *FULL_HD) for picture in demo_clip(0, seconds, FRAME_RATE))
    content = write_video(scratch / "video.mp4", pictures, FRAME_RATE).read_bytes()
    (folder := scratch / "videos").mkdir()
    for number in range(videos):  # MP4's padding makes each a file of its own
        (folder / f"{number}.mp4").write_bytes(content + struct.pack(">I4sI", 12, b"free", number))
    started = time.perf_counter()
    map_in_threads(decode, folder.iterdir())
    decoded = time.perf_counter()
    index_videos([folder], scratch / "library")
    taken = time.perf_counter() - decoded
    rate, ratio = videos * seconds / taken, taken / (decoded - started)
    return f"{rate:.0f} s of 1080p a second, in {ratio:.2f} of a decode's time"


def train(folder, *overrides):
    """The run's test scores, and the training speed in its last epoch."""
    import shotlab

    shotlab.train(*overrides, f"hydra.run.dir={folder}")
    metrics = json.loads((folder / "metrics.json").read_text())
    scores = {key: value for key, value in metrics.items() if key.startswith("test/")}
    rows = csv.DictReader((folder / "logs/version_0/metrics.csv").read_text().splitlines())
    return scores, next((row for row in reversed(list(rows)) if row.get("speed/samples_per_s")), None)


def keep_to_the_cpu(cache):
    os.environ.update(SHOTLAB_DEVICE="cpu", SHOTLAB_CACHE=str(cache))
    sys.stdout = sys.stderr = io.StringIO()


def check_experiment(folder, overrides, on_device, cpu_process):
    """Train on the device. Then a process that uses only the CPU makes its own features, and tests again."""
    scores, speed = train(folder / "device", *on_device, *overrides)
    same_weights = "train=false", f"ckpt_path={folder}/device/checkpoints/best.ckpt"
    in_float32 = *overrides, "trainer.precision=32-true", *same_weights
    expected, _ = cpu_process.submit(train, folder / "cpu", *in_float32).result()
    gaps = {key: abs(scores[key] - value) for key, value in expected.items() if value is not None}
    worst = max(gaps, key=gaps.get)
    assert gaps[worst] <= MOST_SCORE_GAP, f"{worst} is {scores[worst]}, and {expected[worst]} on the CPU"
    return f"scores within {gaps[worst]:.4f} of the CPU's; {describe_speed(speed)}"


def describe_speed(row):
    rate, wait = (float(row[f"speed/{key}"]) for key in ("samples_per_s", "data_wait"))
    return f"{rate:.0f} samples/s, {wait:.0%} waiting for data"


def time_lgss_epoch(scratch, shots, on_device):
    """At MovieNet's widths. An epoch that outlasts `LONGEST_EPOCH` is stopped, and its time is scaled up."""
    from shotlab.synthetic.films import demo_film

    film, root = demo_film(0, SHOTS_PER_FILM, MOVIENET_WIDTHS), scratch / "films"
    names = [f"film{number:03}" for number in range(math.ceil(shots / SHOTS_PER_FILM) + 2)]
    features = {name: values.astype(np.float16) for name, values in film.features.items()}
    for number, name in enumerate(names):
        (folder := root / name).mkdir(parents=True)
        np.savetxt(folder / "shots.txt", np.column_stack([film.edges[:-1], film.edges[1:] - 1]), "%d")
        starts = [0, *(np.flatnonzero(film.labels) + 1), SHOTS_PER_FILM]
        (folder / "scenes.txt").write_text(",".join(map(str, starts)))
        np.savez(folder / "features.npz", **{key: np.roll(each, number, 1) for key, each in features.items()})
    split = scratch / "split.json"
    split.write_text(json.dumps({"train": names[2:], "val": names[:1], "test": names[1:2]}))
    data = "datamodule=bbc", f"datamodule.root={root}", f"datamodule.split_file={split}"
    length = "trainer.max_epochs=1", f"+trainer.max_time='{LONGEST_EPOCH}'"
    _, speed = train(scratch / "epoch", "experiment=lgss", *data, *length, *on_device)
    seconds = shots / SHOTS_PER_WINDOW / float(speed["speed/samples_per_s"])
    return f"{seconds:.0f} s at {describe_fed(speed)}"


def time_fine_tuning(scratch, clips, overrides):
    """In the second epoch, on a set that is long enough for an epoch's start not to count."""
    from shotlab.formats.demo_sets import write_demo_motions

    write_demo_motions(scratch / "motions", dict.fromkeys(("left", "right"), clips // 2))
    job = (
        "experiment=trn",
        "model.fine_tune=true",
        f"datamodule.root={scratch}/motions",
        "trainer.max_epochs=2",
    )
    return describe_fed(train(scratch / "fine-tuning", *job, *overrides)[1])


def describe_fed(row):
    assert float(row["speed/data_wait"]) < MOST_WAITING, describe_speed(row)
    return describe_speed(row)


def main(options, scratch):
    os.environ.update(SHOTLAB_CACHE=str(scratch / "cache"), SHOTLAB_DEVICE=options.device)
    if options.weights:
        os.environ.update(HF_HUB_CACHE=str(options.weights.resolve()), HF_HUB_OFFLINE="1")
    import torch

    from shotlab.core.errors import exit_on_error
    from shotlab.features.devices import device_name
    from shotlab.features.runners import default_models
    from shotlab.features.weights import model_folder

    with exit_on_error():
        device = device_name()
        model_folder(default_models()["pooling"])
    rehearsal = device == "cpu"
    print("A rehearsal, with no GPU" if rehearsal else torch.cuda.get_device_name(device), torch.__version__)
    index = torch.device(device).index or 0
    on_device = ["trainer=gpu", "trainer.accelerator=cpu" if rehearsal else f"trainer.devices=[{index}]"]

    for job, source in default_models().items():
        with step(f"{job}, by {source}") as lines:
            lines.append(check_features(job, source, device) if is_there(source) else "not among the weights")
    with step("index") as lines:
        lines.append(time_indexing(scratch, *((2, 5) if rehearsal else (64, 30))))

    names = sorted(
        file.name.removesuffix(".yaml") for file in (files("shotlab.conf") / "experiment").iterdir()
    )
    runs = {name: [f"experiment={name}", *SETTINGS.get(name, [])] for name in names} | VARIANTS
    spawning = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawning, keep_to_the_cpu, (scratch / "cpu-cache",)) as cpu_process:
        for number, (name, overrides) in enumerate(runs.items()):
            with step(name) as lines:
                replaced = stand_ins(name, scratch)
                overrides += [*replaced, f"trainer.max_epochs={EPOCHS.get(name, USUAL_EPOCHS)}"]
                overrides += ["backbone.size=64"] if rehearsal else []
                result = check_experiment(scratch / f"run{number}", overrides, on_device, cpu_process)
                lines.append(result + "; with a stand-in for its pretrained model" * bool(replaced))

    clips = 20 if rehearsal else 1_500
    with step(f"fine-tuning on {clips:,} clips") as lines:
        lines.append(time_fine_tuning(scratch, clips, on_device + ["backbone.size=64"] * rehearsal))
    shots = 5_000 if rehearsal else 500_000
    with step(f"an LGSS epoch on {shots:,} shots") as lines:
        lines.append(time_lgss_epoch(scratch, shots, on_device))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, help="a Hugging Face cache folder; then no network is used")
    parser.add_argument("--device", default="cuda", help="cuda:N, or cpu for a smaller rehearsal")
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder))
    print(f"{time.perf_counter() - began:.0f} s in all")
    sys.exit(f"Failed: {'; '.join(faults)}" if faults else 0)
