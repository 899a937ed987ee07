"""`--help` beside importing Lightning, and each command on some input and on ten times as much."""

import shutil
import sys
import tempfile
from pathlib import Path

import av

from benchmarks.measure import SHOTLAB, cold, measure, real_data
from shotlab.core.files import write_bytes, write_csv
from shotlab.video.source import Video
from shotlab.video.stills import pick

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
    """On a ten-minute film, looped."""
    loop(data / "films/big_buck_bunny_full.mp4", film := folder / "film.mp4", times)
    yield "shots", [SHOTLAB, "shots", film]
    yield "scenes", [SHOTLAB, "scenes", film]
    yield "index, one film", [SHOTLAB, "index", film, "--library", folder / "film"]
    trailer = data / "films/big_buck_bunny_trailer.mp4"
    yield "find --video, in that film", [SHOTLAB, "find", "--library", folder / "film", "--video", trailer]
    yield "summarize", [SHOTLAB, "summarize", film, "--out", folder / "summary"]


def trailer_commands(data, folder, times):
    """On a 52 s trailer, looped. A data set has two short clips beside it."""
    videos, labels = folder / "videos", folder / "labels.csv"
    loop(data / "films/sintel_trailer.mp4", videos / "trailer.mp4", times)
    for topic in sorted(data.glob("copies/core_dataset/*"))[:2]:
        loop(min(topic.glob("*.mp4")), videos / f"{topic.name}.mp4", times)
    write_csv(labels, [{"video": v.name, "concept": "c", "start_s": 0, "end_s": 1} for v in videos.iterdir()])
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
    yield "copies", [SHOTLAB, "copies", *library]
    yield "find --templates", [SHOTLAB, "find", *library, "--templates", folder / "template"]
    yield "find --video", [SHOTLAB, "find", *library, "--video", query]
    yield "find --text", [SHOTLAB, "find", *library, "--text", "a puppy"]
    yield "score", [SHOTLAB, "score", *library, "--vcdb", vcdb]
    yield "review, until it listens", [sys.executable, "-c", REVIEW, folder / "library"]


def training_commands(data, folder, times):
    """Five epochs on the 11 episodes of BBC Planet Earth, repeated."""
    for turn in range(times):
        for file in data.glob("bbc/*/*"):
            (episode := folder / f"bbc/{turn}-{file.parent.name}").mkdir(parents=True, exist_ok=True)
            shutil.copy(file, episode)  # links would share their cached arrays
    where = f"datamodule.root={folder / 'bbc'}", f"hydra.run.dir={folder / 'run'}"
    yield "train", [SHOTLAB, "train", "experiment=scenes", "datamodule=bbc", "trainer.max_epochs=5", *where]


if __name__ == "__main__":
    commands = (SHOTLAB, "--help"), (sys.executable, "-c", "import lightning")
    ours, lightning = (min(measure(*command).seconds for _ in range(3)) for command in commands)
    print(f"--help: {ours:.2f} s, {ours / lightning:.2f} of the time to import Lightning")
    for group in (library_commands, training_commands, trailer_commands, film_commands):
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
