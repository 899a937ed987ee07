"""Logos that are cut from real videos, and phrases in four languages."""

import json
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from benchmarks.measure import real_data
from shotlab import find_templates, find_text, index_videos, list_videos
from shotlab.core.console import print_table
from shotlab.core.files import write_bytes
from shotlab.review.media import still_at
from shotlab.video.pictures import from_jpeg, to_jpeg

# A video, a time, and the logo's left, top, right and bottom as shares of the frame. The last is half transparent.
LOGOS = [
    ("clips/105.mp4", 6, (0.03, 0.03, 0.17, 0.2)),
    ("clips/115.mp4", 6, (0.02, 0.72, 0.2, 0.9)),
    ("clips/135.mp4", 6, (0.2, 0.84, 0.9, 0.98)),
    ("clips/150.mp4", 6, (0.86, 0.08, 0.96, 0.6)),
    ("clips/90.mp4", 7, (0, 0, 0.26, 0.16)),
    ("edited/anime.mp4", 11.5, (0.88, 0.02, 0.99, 0.12)),
    ("films/sintel_trailer.mp4", 45, (0.42, 0.2, 0.58, 0.48)),
    ("clips/95.mp4", 7, (0.08, 0.36, 0.92, 0.58)),
]
# The kinds of `things`, in name order.
PHRASES = {
    "English": "a chair,a dolphin,an electric guitar,an elephant,a ferry,a helicopter,a laptop,a minaret,a pizza,"
    "a revolver,an umbrella,a wheelchair",
    "Arabic": "كرسي,دلفين,غيتار كهربائي,فيل,عبّارة,مروحية,حاسوب محمول,مئذنة,بيتزا,مسدس,مظلة,كرسي متحرك",
    "Chinese": "椅子,海豚,电吉他,大象,渡轮,直升机,笔记本电脑,宣礼塔,披萨,左轮手枪,雨伞,轮椅",
    "Russian": "стул,дельфин,электрогитара,слон,паром,вертолёт,ноутбук,минарет,пицца,револьвер,зонт,"
    "инвалидная коляска",
}


def report_logos(data, folder):
    index_videos([data / "clips", *(data / video for video, _, _ in LOGOS)], folder / "library")
    for number, (video, time_s, (left, top, right, bottom)) in enumerate(LOGOS):
        height, width, _ = (frame := from_jpeg(still_at(data / video, time_s))).shape
        logo = frame[int(top * height) : int(bottom * height), int(left * width) : int(right * width)]
        write_bytes(folder / f"logos/{number}/logo.jpg", to_jpeg(logo, 95))
    hits = find_templates(folder / "library", folder / "logos").hits
    found = {(int(hit.query), hit.video.name) for hit in hits if hit.kind == "same picture"}
    own = {(number, Path(video).name) for number, (video, _, _) in enumerate(LOGOS)}
    print(
        f"logos: {len(found & own)} of {len(own)} found in their own videos, and {len(found - own)} in others"
    )


def report_phrases(data, library):
    index_videos(data / "things/videos", library)
    kind_of = {row["video"]: row["template"] for row in json.loads((data / "things/truth.json").read_text())}
    names, rows = [file.path.name for file in list_videos(library)], []
    truth = np.array([[kind_of[name] == kind for kind in sorted(set(kind_of.values()))] for name in names])
    for language, phrases in PHRASES.items():
        scores = np.zeros(truth.shape)
        for column, phrase in enumerate(phrases.split(",")):
            for hit in reversed(find_text(library, phrase, 0).hits):
                scores[names.index(hit.video.name), column] = hit.score
        figures = {
            "mAP": average_precision_score(truth, scores),
            "F1": f1_score(truth, scores >= 0.5, average="micro"),
        }
        rows.append({"language": language} | figures)
    print_table(rows, "phrases")


if __name__ == "__main__":
    for report in (report_logos, report_phrases):
        with tempfile.TemporaryDirectory() as scratch:
            report(real_data(), Path(scratch))
