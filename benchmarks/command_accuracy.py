"""`shots`, `copies` and `find --templates` against the real sets' truth, with no training."""

import json
import tempfile
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path

import av
import numpy as np
from PIL import Image
from sklearn.metrics import average_precision_score

from benchmarks.measure import real_data
from references.real_sets import our_scores, our_starts, score_copies, score_shots, score_things
from shotlab import find_copies, find_templates, index_videos, list_videos
from shotlab.core.console import print_table
from shotlab.video.reader import VideoReader
from shotlab.video.writer import write_video

PLACE_SOURCES = ("30", "155", "190")
VPDQ_DISTANCE, VPDQ_QUALITY = 31, 50
REPLACED_S, COPY_RATE = 317.3, 25


def pictures_of(video):
    with av.open(video) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def vpdq_scores(videos):
    """Each pair's larger share of frames that have a near hash in the other video, with vPDQ's default limits."""
    import vpdq

    def bits_of(video):
        hashes = [each.hex for each in vpdq.computeHash(str(video)) if each.quality >= VPDQ_QUALITY]
        return np.unpackbits(np.frombuffer(bytes.fromhex("".join(hashes)), np.uint8)).reshape(-1, 256)

    bits, scores = {video.name: bits_of(video) for video in videos}, {}
    for a, b in combinations([name for name in bits if len(bits[name])], 2):
        if (near := (bits[a][:, None] != bits[b]).sum(2) <= VPDQ_DISTANCE).any():
            scores[frozenset((a, b))] = max(near.any(0).mean(), near.any(1).mean())
    return scores


def scenedetect_starts(video):
    from scenedetect import AdaptiveDetector, detect

    return [start.frame_num for start, _ in detect(str(video), AdaptiveDetector())[1:]]


def score_templates(data, library, folder):
    """A template is three frames of an original, and its topic's videos are relevant."""
    videos = json.loads((data / "copies/truth.json").read_text())["videos"]
    originals = {video["topic"]: name for name, video in videos.items() if video["edits"] == ["original"]}
    for topic, name in originals.items():
        frames = pictures_of(data / "copies/core_dataset" / topic / name)
        (folder / topic).mkdir(parents=True)
        for quarter in (1, 2, 3):
            Image.fromarray(frames[len(frames) * quarter // 4]).save(folder / topic / f"{quarter}.png")
    best = defaultdict(float)
    for hit in find_templates(library, folder, 0).hits:
        best[hit.query, hit.video.name] = max(best[hit.query, hit.video.name], hit.score)
    topics = np.array([video["topic"] for video in videos.values()])
    precisions = [average_precision_score(topics == t, [best[t, name] for name in videos]) for t in originals]
    return {"mAP": np.mean(precisions)}


def report_things(data, library):
    truth, rows = json.loads((data / "things/truth.json").read_text()), []
    for name, videos in (("things", data / "things/videos"), ("with clips", data / "clips")):
        index_videos(videos, library)
        rows.append(
            {"library": name} | score_things(truth, find_templates(library, data / "things/templates").hits)
        )
    print_table(rows, "kinds of thing")


def report_keep(data, library):
    videos, copies = json.loads((data / "copies/truth.json").read_text())["videos"], find_copies(library)
    kept = [
        " and ".join(videos[keep.name]["edits"])
        for group, keep in zip(copies.groups, copies.keep, strict=True)
        if any(videos[path.name]["edits"] == ["original"] for path in group)
    ]
    print(f"suggested for keeping, in the {len(kept)} groups that have their original: {dict(Counter(kept))}")


def report_reuploads(data, library):
    """A goal and its re-upload; a sky and a phone's recording of it on a laptop; another video on that laptop."""
    index_videos(data / "reuploads", library)
    for match in find_copies(library).matches:
        print(f"reuploads: {match.a.name} and {match.b.name}: {match.kind}, {len(match.segments)} ranges")
    for pair, share in vpdq_scores(file.path for file in list_videos(library)).items():
        print(f"reuploads, by vPDQ: {' and '.join(sorted(pair))}: {share:.0%} of the frames")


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

    film, other = data / "films/big_buck_bunny_full.mp4", pictures_of(data / "clips/105.mp4")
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
        methods = {"copies": our_scores(library), "vPDQ": vpdq_scores(data.glob("copies/core_dataset/*/*"))}
        print_table([{"method": name} | score_copies(data, each) for name, each in methods.items()], "copies")
        report_keep(data, library)
        report_reuploads(data, Path(scratch, "reuploads"))
        print_table([score_templates(data, library, Path(scratch, "templates"))], "templates")
        report_things(data, Path(scratch, "things"))
        report_trailer(data, Path(scratch, "films"))
        report_look_alikes(data, Path(scratch, "look-alikes"))
        report_replaced_second(data, Path(scratch, "replaced"))
