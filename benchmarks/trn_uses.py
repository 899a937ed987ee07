"""What the commands make of a TRN: labels on known and unknown footage, and a library's shortlist."""

import csv
import tempfile
from pathlib import Path

import shotlab
from benchmarks.measure import SHOTLAB, measure, real_data


def trained(experiment, folder):
    root = f"datamodule.root={real_data() / 'copies'}"
    measure(SHOTLAB, "train", f"experiment={experiment}", root, f"hydra.run.dir={folder}")
    return folder / "checkpoints/best.ckpt"


def labelled_share(videos, checkpoint):
    """Of the videos' time."""
    tags = shotlab.detect_concepts(videos, checkpoint).videos
    ranges = [each for video in tags for concept in video.concepts for each in concept.ranges]
    total_s = sum(shotlab.detect_shots(video.video).duration_s for video in tags)
    return sum(each.end_s - each.start_s for each in ranges) / total_s


if __name__ == "__main__":
    data, videos = real_data(), real_data() / "copies/core_dataset"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        classifier = trained("trn", folder / "trn")
        rows = csv.DictReader((folder / "trn/test/predictions.csv").read_text().splitlines())
        sets = {"its test videos": sorted({videos / row["video"] for row in rows}), "clips": data / "clips"}
        for name, chosen in (sets | {"edited": data / "edited"}).items():
            print(f"{name}: {labelled_share(chosen, classifier):.0%} of the time has a label")
        for name, checkpoint in {
            "no net": None,
            "trn": trained("trn_retrieval", folder / "retrieval"),
        }.items():
            shotlab.index_videos(videos, folder / name / "library", checkpoint=checkpoint)
            scores = shotlab.score_library(folder / name / "library", data / "copies").scores
            print(
                f"shortlist by {name}: micro-AP {scores['micro_AP']:.3f}, recall {scores['VCDB_recall']:.3f}"
            )
