"""Libraries of 10,000 and 100,000 one-minute videos, on synthetic features and pictures. Needs 8 GB of disk.

`python -m benchmarks.library_scale 10000` runs one size.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measure import measure
from shotlab import find_copies
from shotlab.copies.propose.matching import compare
from shotlab.copies.propose.proposals import compare_features
from shotlab.copies.verify import verifier
from shotlab.copies.verify.grey_frames import GreyFrames
from shotlab.copies.verify.sides import FRAMES_A_SAMPLE
from shotlab.copies.videos import VERSION
from shotlab.core.files import Stamp
from shotlab.core.vectors import unit
from shotlab.features.key_stills import KeyStills
from shotlab.library.fingerprints import fingerprint
from shotlab.library.frame_features import FrameFeatures, to_codes
from shotlab.library.opening import open_library, write_library
from shotlab.library.shortlist import LOOK_ALIKES, Shortlist
from shotlab.library.videos import Description
from shotlab.video.facts import Facts
from shotlab.video.info import VideoInfo

SIZES = (10_000, 100_000)
SHOTS, SAMPLES, WIDTH = 8, 15, 256
QUERIES, COPY_EVERY = 300, 10
# Variance falls off over the dimensions, as that of real features does.
SPECTRUM = (np.arange(1, WIDTH + 1) ** -0.4).astype(np.float32)
PICTURE_SIZE = (80, 48)
TEXTURE = cv2.normalize(
    cv2.GaussianBlur(np.random.default_rng(0).random((2000, 2000)), (0, 0), 2),
    None,
    0,
    255,
    cv2.NORM_MINMAX,
    cv2.CV_8U,
)
NOISE = unit(np.random.default_rng(0).standard_normal((2**16, WIDTH), np.float32))


def original(number):
    random = np.random.default_rng(number)
    shots = unit(random.standard_normal((SHOTS, 1, WIDTH), np.float32) * SPECTRUM).repeat(SAMPLES, 0)
    return shots + 0.5 * NOISE[random.integers(len(NOISE), size=(SHOTS * SAMPLES, 2))]


def planted_range(number):
    """In samples."""
    random = np.random.default_rng([number, 1])
    length = random.integers(10, 81)
    return random, length, *random.integers(SHOTS * SAMPLES - length, size=2)


def camera_path(number):
    """(frames, 2): each shot wanders over its own part of `TEXTURE`."""
    random, frames = np.random.default_rng([number, 2]), SAMPLES * FRAMES_A_SAMPLE
    steps = cv2.blur(random.normal(0, 2.5, (SHOTS * frames, 2)), (1, 9)).reshape(SHOTS, frames, 2)
    places = random.uniform(200, len(TEXTURE) - 300, (SHOTS, 1, 2)) + steps.cumsum(1)
    return places.reshape(-1, 2).astype(int)


class GeneratedFrames(GreyFrames):
    """In place of a decoded video. A planted range shows its source's pictures, dimmed."""

    def __init__(self, digest):
        self.path = camera_path(number := int(digest))
        self.is_copied = np.zeros(len(self.path), bool)
        if number % COPY_EVERY == 1:
            length, ours, theirs = (FRAMES_A_SAMPLE * each for each in planted_range(number)[1:])
            self.path[ours : ours + length] = camera_path(number - 1)[theirs : theirs + length]
            self.is_copied[ours : ours + length] = True
        steps = np.linalg.norm(np.diff(self.path, axis=0, prepend=self.path[:1]), axis=1)
        self.changes, self.details = 40 * steps.clip(max=9).astype(np.float32), np.ones(len(steps))
        self.sound, self.duration_s, self.size = np.zeros((0, 32), np.uint8), 60.0, PICTURE_SIZE

    def __len__(self):
        return len(self.path)

    def frame(self, number, halved=False):
        (left, top), (width, height) = self.path[number], PICTURE_SIZE
        picture = TEXTURE[top : top + height, left : left + width]
        return picture // 2 + 40 if self.is_copied[number] else picture.copy()


def video(number, source=None):
    """With a source, 5 to 40 s of it are in this video, with a similarity of about 0.7."""
    vectors = original(number)
    if source is not None:
        random, length, ours, theirs = planted_range(number)
        edit = 0.7 * NOISE[number % len(NOISE)] + 0.9 * NOISE[random.integers(len(NOISE), size=(length, 2))]
        vectors[ours : ours + length] = original(source)[theirs : theirs + length] + edit
    return FrameFeatures(to_codes(vectors), 60.0)


NO_STILLS = KeyStills(np.zeros(0, np.int64), np.zeros(0, np.int64), b"")


def build(folder, size):
    with write_library(folder) as store:
        store.database.execute("PRAGMA synchronous = OFF")
        store.settings.save(extractor={"synthetic": True})
        for number in range(size):
            features = video(number, number - 1 if number % COPY_EVERY == 1 else None)
            info, facts = VideoInfo(60.0, 1500, 640, 360, 25.0), Facts("h264", 10**6, 8, None, None, "")
            stored = store.save_video(
                f"{number:032}", Description(info, facts, features, fingerprint(features), NO_STILLS)
            )
            store.files.add(Path(str(number)), stored, Stamp(0, 0, 0, 0))
        start = time.perf_counter()
        Shortlist(store).save()
        print(f"index built in {time.perf_counter() - start:.0f} s")


def all_pairs(folder, size):
    verifier.PAIRS_WORTH_A_PROCESS = size**2  # other processes would not have the generated frames
    GreyFrames.in_cache, start = GeneratedFrames, time.perf_counter()
    checked = {tuple(sorted((int(m.a.name), int(m.b.name)))) for m in find_copies(folder).matches}
    seconds = time.perf_counter() - start
    with open_library(folder) as store:
        proposals, checks = store.comparisons.proposals(VERSION), store.comparisons.checks(VERSION)
    proposed = {(a - 1, b - 1) for (a, b), each in proposals.items() if each and each.score >= 0.5}
    planted = {(number - 1, number) for number in range(1, size, COPY_EVERY)}
    for name, pairs in (("features alone", proposed), ("checked", checked)):
        print(
            f"{name}: {len(pairs & planted)} of {len(planted)} planted pairs and {len(pairs - planted)} others;"
        )
    print(
        f"{len((proposed & planted) - checked)} lost by the check; {len(checks)} checks; seconds: {seconds}"
    )


def nearest_videos(store, shortlist, query):
    """The shortlisted videos in which the features propose something."""
    codes = fingerprint(query).vectors
    nearest = shortlist.candidates(np.zeros(len(codes), int), codes, LOOK_ALIKES)[:, 1].tolist()
    return [video for video in nearest if compare_features(query, store.videos.features(video))]


def queries(folder, size):
    """Brute force aligns the query with every video. It is timed on 10,000, and its match is the planted one."""
    sources = np.random.default_rng(0).choice(np.arange(5, size, COPY_EVERY), QUERIES, replace=False).tolist()
    asked = [video(size + number, source) for number, source in enumerate(sources)]
    with open_library(folder) as store:
        expected = [
            compare(query, store.videos.features(source + 1))
            for query, source in zip(asked, sources, strict=True)
        ]
        start = time.perf_counter()
        shortlist = Shortlist(store)
        opening, start = time.perf_counter() - start, time.perf_counter()
        found = [nearest_videos(store, shortlist, query) for query in asked]
        each, start = (time.perf_counter() - start) / QUERIES, time.perf_counter()
        # The least that brute force must do: every similarity between the query's frames and the library's.
        for stored in range(1, size + 1):
            (store.videos.features(stored).vectors[:, 0] @ asked[0].vectors[:, 0].T).max()
        brute, start = time.perf_counter() - start, time.perf_counter()
        for stored in range(1, SIZES[0] + 1):
            compare(asked[0], store.videos.features(stored))
        aligning = (time.perf_counter() - start) * size / SIZES[0]
    hits = [
        source + 1 in got
        for source, got, match in zip(sources, found, expected, strict=True)
        if match and match.score >= 0.5
    ]
    print(
        f"a query: {each * 1000:.0f} ms, after {opening:.2f} s to open; {sum(hits)} of {len(hits)} matches found;"
    )
    for name, seconds in (("brute force", aligning), ("its similarities alone", brute)):
        print(f"{name}: {seconds:.1f} s, {seconds / each:.0f} times as long,")
        print(f"{seconds / (each + opening):.0f} times with opening;")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        globals()[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
    else:
        seconds = []
        for size in sys.argv[1:] or SIZES:
            with tempfile.TemporaryDirectory() as scratch:
                for step in ("build", "all_pairs", "queries"):
                    cost = measure(sys.executable, "-m", __spec__.name, step, scratch, size)
                    print(
                        f"{size}, {step}: {' '.join(cost.output.split())}; {cost.private_mb:.0f} MB",
                        flush=True,
                    )
                    seconds += [float(cost.output.split()[-1])] if step == "all_pairs" else []
        if len(seconds) > 1:
            print(f"all pairs, ten times the library: {seconds[1] / seconds[0]:.1f} times the time")
