"""`--help` beside importing Lightning, and each command on some input and on ten times as much.

`python -m benchmarks.growth library film` runs only those groups.
"""

import json
import sys
import tempfile
from pathlib import Path

import av

from benchmarks.measure import SHOTLAB, cold, measure, quietly, real_data
from shotlab import train
from shotlab.core.files import write_bytes, write_csv, write_text
from shotlab.video.source import Video
from shotlab.video.stills import pick

SHOTS = 10  # in a film of keyframes
REVIEW = "import shotlab, sys; shotlab.review_server(sys.argv[1])"


def loop(source, target, times):
    target.parent.mkdir(parents=True, exist_ok=True)
    with av.open(target, "w") as output:
        copy, end = None, 0
        for _ in range(times):
            with av.open(source) as container:
                stream = container.streams.video[0]
                copy = copy or output.add_stream_from_template(stream)
                start = end
                for packet in container.demux(stream):
                    if packet.size:
                        packet.pts += start
                        packet.dts += start
                        end += packet.duration
                        packet.stream = copy
                        output.mux(packet)


def link(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    target.symlink_to(source)


def film_commands(data, folder, times):
    """On a trailer that is looped to three and a half minutes, or to 35."""
    trailer = data / "films/sintel_trailer.mp4"
    loop(trailer, film := folder / "film.mp4", 4 * times)
    yield "shots", [SHOTLAB, "shots", film]
    yield "shots --split --copy", [SHOTLAB, "shots", film, "--split", folder / "copied", "--copy"]
    yield "scenes --out page", [SHOTLAB, "scenes", film, "--out", folder / "scenes.html"]
    yield "index, one film", [SHOTLAB, "index", film, "--library", folder / "film"]
    yield "find --video, in that film", [SHOTLAB, "find", "--library", folder / "film", "--video", trailer]
    yield "summarize", [SHOTLAB, "summarize", film, "--out", folder / "summary"]


def trailer_commands(data, folder, times):
    """On a 52 s trailer, looped. A data set has two short clips beside it."""
    videos, labels = folder / "videos", folder / "labels.csv"
    loop(data / "films/sintel_trailer.mp4", videos / "trailer.mp4", times)
    for topic in sorted(data.glob("copies/core_dataset/*"))[:2]:
        loop(min(topic.glob("*.mp4")), videos / f"{topic.name}.mp4", times)
    write_csv(labels, [{"video": v.name, "concept": "c", "start_s": 0, "end_s": 1} for v in videos.iterdir()])
    yield "shots --split", [SHOTLAB, "shots", videos / "trailer.mp4", "--split", folder / "clips"]
    yield "concepts --labels", [SHOTLAB, "concepts", videos / "trailer.mp4", "--labels", "snow,a dragon"]
    for kind in ("scenes", "concepts"):
        yield (
            f"extract {kind}",
            [SHOTLAB, "extract", kind, videos, "--labels", labels, "--out", folder / kind],
        )


def library_commands(data, folder, times):
    """On two topics of the copies set, which are 14 videos, or on twenty."""
    vcdb, library = folder / "vcdb", ["--library", folder / "library"]
    for topic in sorted(data.glob("copies/core_dataset/*"))[: 2 * times]:
        link(data / f"copies/annotation/{topic.name}.txt", vcdb / f"annotation/{topic.name}.txt")
        for video in topic.iterdir():
            link(video, vcdb / "core_dataset" / topic.name / video.name)
    query = min(vcdb.glob("core_dataset/*/*"))
    write_bytes(folder / "template/1.jpg", pick(Video.at(query), [0.4], 640)[0].jpeg())
    yield "index", [SHOTLAB, "index", vcdb, *library]
    yield "videos", [SHOTLAB, "videos", *library]
    yield "status", [SHOTLAB, "status", *library]
    yield "copies", [SHOTLAB, "copies", *library]
    yield "find --templates", [SHOTLAB, "find", *library, "--templates", folder / "template"]
    yield "templates", [SHOTLAB, "templates", *library]
    yield "find --video", [SHOTLAB, "find", *library, "--video", query]
    yield "find --text", [SHOTLAB, "find", *library, "--text", "a puppy"]
    yield "score", [SHOTLAB, "score", *library, "--vcdb", vcdb]
    yield "review, until it listens", [sys.executable, "-c", REVIEW, folder / "library"]
    yield "check", [SHOTLAB, "check", *sorted(data.glob("clips/*.mp4"))[: 3 * times], *library]
    yield "remove", [SHOTLAB, "remove", data / "copies", *library]


def research_commands(data, folder, times):
    """On 120 real keyframes, laid out as MovieNet's, or on 1,200; and on a sweep of 3 runs, or of 30."""
    pictures, rows = iter(sorted(data.glob("keyframes/*/*.jpg"))), {"train": [], "val": [], "test": []}
    for number, part in enumerate(times * ["train", "train", "val", "test"]):
        for shot in range(SHOTS):
            labels = {"num_shot": SHOTS, "boundary_label": int(shot == SHOTS // 2)}
            rows[part].append(json.dumps({"video_id": f"tt{number}", "shot_id": f"{shot:04}"} | labels))
            for frame in range(3):
                link(
                    next(pictures), folder / f"movienet/240P_frames/tt{number}/shot_{shot:04}_img_{frame}.jpg"
                )
    for part, lines in rows.items():
        write_text(folder / f"movienet/anno/anno.{part}.ndjson", "\n".join(lines))
    yield "extract movienet", [SHOTLAB, "extract", "movienet", folder / "movienet"]
    rates = ",".join(str(step / 1000) for step in range(1, times + 1))
    job = "experiment=scenes", "datamodule=bbc", f"datamodule.root={data}/bbc", "trainer.max_epochs=1"
    with quietly():
        train(
            "-m",
            *job,
            f"model.optimizer.lr={rates}",
            "datamodule.fold=0,1,2",
            f"hydra.sweep.dir={folder}/sweep",
        )
    yield "report", [SHOTLAB, "report", folder / "sweep", "--out", folder / "report.html"]


GROUPS = {
    "library": library_commands,
    "research": research_commands,
    "trailer": trailer_commands,
    "film": film_commands,
}


def compare(group):
    with tempfile.TemporaryDirectory() as scratch:
        sizes = (group(real_data(), Path(scratch, str(times)), times) for times in (1, 10))
        for (name, usual), (_, tenfold) in zip(*sizes, strict=True):
            small, large = cold(*usual), cold(*tenfold)
            print(
                f"{name}: {small.seconds:.1f} s to {large.seconds:.1f} s, "
                f"{large.seconds / small.seconds:.1f} times; "
                f"{small.private_mb:.0f} MB to {large.private_mb:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    commands = (SHOTLAB, "--help"), (sys.executable, "-c", "import lightning")
    ours, lightning = (min(measure(*command).seconds for _ in range(3)) for command in commands)
    print(f"--help: {ours:.2f} s, {ours / lightning:.2f} of the time to import Lightning")
    for name in sys.argv[1:] or GROUPS:
        compare(GROUPS[name])
