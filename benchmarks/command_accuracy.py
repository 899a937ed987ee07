"""`shots`, `copies` and `find --templates` against the real sets' truth, with no training."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.metrics import average_precision_score

from benchmarks.measure import real_data
from shotlab import detect_shots, find_copies, find_templates, index_videos
from shotlab.core.console import print_table
from shotlab.metrics.shots import SLACK_FRAMES, count_hits, shot_scores
from shotlab.video.reader import VideoReader
from shotlab.video.writer import write_video
from tests.support.videos import decode

PLACE_SOURCES = ("30", "155", "190")
REPLACED_S, COPY_RATE = 317.3, 25


def our_starts(video):
    return [shot.start_frame for shot in detect_shots(video).shots[1:]]


def scenedetect_starts(video):
    from scenedetect import AdaptiveDetector, detect

    return [start.frame_num for start, _ in detect(str(video), AdaptiveDetector())[1:]]


def score_shots(folder, starts=our_starts, names=None):
    """A start at a frame that the labels are unsure of does not count."""
    counts = []
    for name, truth in json.loads((folder / "truth.json").read_text()).items():
        if names and name not in names:
            continue
        labels = np.zeros(truth["transitions"][-1]["last_frame"] + 1, dtype=int)
        for each in truth["transitions"]:
            labels[each["first_frame"] : each["last_frame"] + 1] = 1 if each["kind"] == "cut" else 2
        unsure = np.array(truth.get("unsure_frames", []))
        sure = [start for start in starts(folder / name) if (np.abs(unsure - start) > SLACK_FRAMES).all()]
        counts.append(count_hits(sure, labels))
    return shot_scores(np.sum(counts, axis=0))


def score_copies(data, library):
    """Clips that were both padded from one film truly look alike, so such pairs do not count."""
    truth = json.loads((data / "copies/truth.json").read_text())
    true = {frozenset((pair["a"], pair["b"])) for pair in truth["pairs"]}
    padded = {name for name, video in truth["videos"].items() if "embedded" in video["edits"]}
    found = {
        frozenset((match.a.name, match.b.name)): match.score for match in find_copies(library, 0).matches
    }
    found = {pair: score for pair, score in found.items() if pair in true or not pair <= padded}
    right, scores = np.array([pair in true for pair in found]), np.array(list(found.values()))
    return {
        "micro_AP": average_precision_score(right, scores) * right.sum() / len(true),
        "precision": right[scores >= 0.5].mean(),
        "recall": right[scores >= 0.5].sum() / len(true),
    }


def score_templates(data, library, folder):
    """A template is three frames of an original, and its topic's videos are relevant."""
    videos = json.loads((data / "copies/truth.json").read_text())["videos"]
    originals = {video["topic"]: name for name, video in videos.items() if video["edits"] == ["original"]}
    for topic, name in originals.items():
        frames = decode(data / "copies/core_dataset" / topic / name)[1]
        (folder / topic).mkdir(parents=True)
        for quarter in (1, 2, 3):
            Image.fromarray(frames[len(frames) * quarter // 4]).save(folder / topic / f"{quarter}.png")
    best = defaultdict(float)
    for hit in find_templates(library, folder, 0).hits:
        best[hit.query, hit.video.name] = max(best[hit.query, hit.video.name], hit.score)
    topics = np.array([video["topic"] for video in videos.values()])
    precisions = [average_precision_score(topics == t, [best[t, name] for name in videos]) for t in originals]
    return {"mAP": np.mean(precisions)}


def score_things(truth, hits):
    """A template's best hit in a video counts. It is right if it and the thing's time share half of their union."""
    true, best = {(row["template"], row["video"]): row for row in truth}, {}
    for hit in sorted(hits, key=lambda hit: -hit.score):
        best.setdefault((hit.query, hit.video.name), hit)

    def is_right(key):
        if key not in true or key not in best:
            return False
        starts_s, ends_s = ((true[key][end], getattr(best[key], end)) for end in ("start_s", "end_s"))
        return min(ends_s) - max(starts_s) >= (max(ends_s) - min(starts_s)) / 2

    right = sum(map(is_right, best))
    small = np.mean([is_right(key) for key, row in true.items() if row["small"]])
    scores = {
        "precision": right / len(best),
        "recall": right / len(true),
        "F1": 2 * right / (len(best) + len(true)),
    }
    return scores | {"recall of small things": small}


def report_things(data, library):
    truth, rows = json.loads((data / "things/truth.json").read_text()), []
    for name, videos in (("things", data / "things/videos"), ("with clips", data / "clips")):
        index_videos(videos, library)
        rows.append(
            {"library": name} | score_things(truth, find_templates(library, data / "things/templates").hits)
        )
    print_table(rows, "kinds of thing")


def report_trailer(data, library):
    """No truth exists for this pair, so this only says how much is found."""
    index_videos(sorted(data.glob("films/big_buck_bunny_*")), library)
    (match,) = find_copies(library).matches
    seconds = sum(segment.b_end_s - segment.b_start_s for segment in match.segments)
    print(f"{match.b.name} in {match.a.name}: {len(match.segments)} ranges, {seconds:.0f} s")


def report_look_alikes(data, library):
    """Only the `source` files share footage. The `place` files were cut from three of the clips."""
    clips = [path for path in (data / "clips").glob("*.mp4") if path.stem not in PLACE_SOURCES]
    index_videos([data / "takes", data / "reported/copies", *clips], library)
    false = [match for match in find_copies(library).matches if not match.b.name.startswith("source")]
    for match in false:
        print(match.a.name, match.b.name, match.kind, match.score)
    print(
        f"look-alikes: {len(false)} false matches, {sum(m.kind == 'duplicate' for m in false)} as duplicates"
    )


def report_replaced_second(data, folder):
    """In a smaller copy of the film, at another frame rate."""

    def frames():
        with VideoReader(film) as reader:
            for frame in reader.decode():
                is_replaced = REPLACED_S <= frame.time_s < REPLACED_S + 1
                picture = (
                    other[frame.index % len(other)] if is_replaced else frame.picture(*other.shape[2:0:-1])
                )
                yield from [picture] * (round(frame.end_s * COPY_RATE) - round(frame.time_s * COPY_RATE))

    film, other = data / "films/big_buck_bunny_full.mp4", decode(data / "clips/105.mp4")[1]
    index_videos([film, write_video(folder / "copy.mp4", frames(), COPY_RATE, crf="28")], folder / "library")
    (match,) = find_copies(folder / "library").matches
    print(f"a second replaced at {REPLACED_S} s: {match.kind}; only in each: {match.only_a}, {match.only_b}")


if __name__ == "__main__":
    data = real_data()
    methods = {"shots": our_starts, "scenedetect detect-adaptive": scenedetect_starts}
    for folder in ("edited", "shots", "reported/shots"):
        print_table(
            [{"method": name} | score_shots(data / folder, each) for name, each in methods.items()], folder
        )
    with tempfile.TemporaryDirectory() as scratch:
        index_videos(data / "copies/core_dataset", library := Path(scratch, "library"))
        print_table([score_copies(data, library)], "copies")
        print_table([score_templates(data, library, Path(scratch, "templates"))], "templates")
        report_things(data, Path(scratch, "things"))
        report_trailer(data, Path(scratch, "films"))
        report_look_alikes(data, Path(scratch, "look-alikes"))
        report_replaced_second(data, Path(scratch, "replaced"))
