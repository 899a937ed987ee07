"""Libraries of 10,000 and 100,000 one-minute videos, on synthetic features. Needs 8 GB of disk."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import measure
from shotlab import find_copies
from shotlab.copies.find import nearest_videos
from shotlab.copies.fingerprints import fingerprint
from shotlab.copies.frame_features import FrameFeatures, to_codes
from shotlab.copies.matching import compare
from shotlab.copies.shortlist import Shortlist
from shotlab.copies.store import open_library, write_library
from shotlab.core.vectors import unit
from shotlab.video.reader import VideoInfo

SIZES = (10_000, 100_000)
SHOTS, SAMPLES, WIDTH = 8, 15, 256
QUERIES, COPY_EVERY = 300, 10
# Variance falls off over the dimensions, as that of real features does.
SPECTRUM = (np.arange(1, WIDTH + 1) ** -0.4).astype(np.float32)
NOISE = unit(np.random.default_rng(0).standard_normal((2**16, WIDTH), np.float32))


def original(number):
    random = np.random.default_rng(number)
    shots = unit(random.standard_normal((SHOTS, 1, WIDTH), np.float32) * SPECTRUM).repeat(SAMPLES, 0)
    return shots + 0.5 * NOISE[random.integers(len(NOISE), size=(SHOTS * SAMPLES, 2))]


def video(number, source=None):
    """With a source, 5 to 40 s of it are in this video, with a similarity of about 0.7."""
    vectors = original(number)
    if source is not None:
        random = np.random.default_rng([number, 1])
        length = random.integers(10, 81)
        ours, theirs = random.integers(len(vectors) - length, size=2)
        edit = 0.7 * NOISE[number % len(NOISE)] + 0.9 * NOISE[random.integers(len(NOISE), size=(length, 2))]
        vectors[ours : ours + length] = original(source)[theirs : theirs + length] + edit
    return FrameFeatures(to_codes(vectors), 60.0)


def build(folder, size):
    with write_library(folder) as store:
        store.database.execute("PRAGMA synchronous = OFF")
        store.save_settings(extractor={"synthetic": True})
        for number in range(size):
            features = video(number, number - 1 if number % COPY_EVERY == 1 else None)
            stored = store.add_video(
                f"{number:032}", VideoInfo(60.0, 1500, 640, 360, 25.0), features, fingerprint(features)
            )
            store.add_file(Path(str(number)), stored, (0, 0))
        start = time.perf_counter()
        Shortlist(store).save()
        print(f"index built in {time.perf_counter() - start:.0f} s")


def all_pairs(folder, size):
    start = time.perf_counter()
    pairs = {tuple(sorted((int(m.a.name), int(m.b.name)))) for m in find_copies(folder).matches}
    planted = {(number - 1, number) for number in range(1, size, COPY_EVERY)}
    print(
        f"{len(pairs & planted)} of {len(planted)} planted pairs and {len(pairs - planted)} others found in"
    )
    print(time.perf_counter() - start)


def queries(folder, size):
    """Brute force aligns the query with every video. It is timed on 10,000, and its match is the planted one."""
    sources = np.random.default_rng(0).choice(np.arange(5, size, COPY_EVERY), QUERIES, replace=False).tolist()
    asked = [video(size + number, source) for number, source in enumerate(sources)]
    with open_library(folder) as store:
        expected = [
            compare(query, store.features(source + 1)) for query, source in zip(asked, sources, strict=True)
        ]
        start = time.perf_counter()
        shortlist = Shortlist(store)
        opening, start = time.perf_counter() - start, time.perf_counter()
        found = [dict(nearest_videos(store, shortlist, query, fingerprint(query))) for query in asked]
        each, start = (time.perf_counter() - start) / QUERIES, time.perf_counter()
        # The least that brute force must do: every similarity between the query's frames and the library's.
        for stored in range(1, size + 1):
            (store.features(stored).vectors[:, 0] @ asked[0].vectors[:, 0].T).max()
        brute, start = time.perf_counter() - start, time.perf_counter()
        for stored in range(1, SIZES[0] + 1):
            compare(asked[0], store.features(stored))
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
    if len(sys.argv) > 1:
        globals()[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
    else:
        seconds = []
        for size in SIZES:
            with tempfile.TemporaryDirectory() as scratch:
                for step in ("build", "all_pairs", "queries"):
                    cost = measure(sys.executable, "-m", __spec__.name, step, scratch, size)
                    print(
                        f"{size}, {step}: {' '.join(cost.output.split())}; {cost.private_mb:.0f} MB",
                        flush=True,
                    )
                    seconds += [float(cost.output.split()[-1])] if step == "all_pairs" else []
        print(f"all pairs, ten times the library: {seconds[1] / seconds[0]:.1f} times the time")
