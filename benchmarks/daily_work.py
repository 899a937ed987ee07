"""A template search of 1,000 hours, and opening a review of 10,000 matches. The libraries are synthetic."""

import json
import os
import shutil
import tempfile
import threading
import time
import zlib
from dataclasses import astuple
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.library_scale import NO_STILLS, SPECTRUM
from shotlab import find_copies, find_templates, index_videos, review_server
from shotlab.core.files import stamp_of, write_bytes
from shotlab.library.comparisons import Checked
from shotlab.library.fingerprints import fingerprint
from shotlab.library.frame_features import FrameFeatures, to_codes
from shotlab.library.opening import write_library
from shotlab.library.videos import Description
from shotlab.synthetic.clips import DEMO_RATE, demo_clip
from shotlab.video.facts import Facts
from shotlab.video.info import VideoInfo
from shotlab.video.pictures import to_jpeg
from shotlab.video.writer import write_video

HOURS, VIDEO_S, STILL_EVERY_S = 1000, 600, 3
PAIRS = 10_100  # the shortlist misses a few
CROWD = 142  # copies of one clip, which make 10,011 matches


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def fill(library):
    """With videos of random features, as they are once a search has looked at them."""
    random, stills = np.random.default_rng(0), VIDEO_S // STILL_EVERY_S
    with write_library(library) as store, store.database as database:
        database.execute("PRAGMA synchronous = OFF")
        ((model, width),) = database.execute(
            "SELECT model, length(codes) * 8 / length(samples) FROM looks JOIN stills USING (video)"
        )
        samples = (np.arange(stills) * STILL_EVERY_S * 2).tobytes()
        for video in range(2, 2 + HOURS * 3600 // VIDEO_S):
            codes = random.integers(-28, 29, stills * width, np.int8).tobytes()
            frames = random.integers(-127, 128, 2 * VIDEO_S * 2 * 256, np.int8).tobytes()
            database.execute(
                "INSERT INTO videos VALUES (?1, ?1, ?2, 0, 640, 360, 25, 0, '')", [video, VIDEO_S]
            )
            database.execute("INSERT INTO files VALUES (?, ?, 0, 0)", [b"/%d.mp4" % video, video])
            database.execute("INSERT INTO frames VALUES (?, ?, 2, ?)", [video, 2 * VIDEO_S, frames])
            database.execute("INSERT INTO stills VALUES (?, 0, ?, '', '')", [video, samples])
            database.execute(
                "INSERT INTO looks VALUES (?, ?, ?, ?)", [video, model, zlib.crc32(codes), codes]
            )


def search(folder):
    clip = demo_clip(0, 6)
    index_videos(write_video(folder / "clip.mp4", clip, DEMO_RATE), library := folder / "large")
    for number in range(10):
        write_bytes(folder / f"thing/{number}.jpg", to_jpeg(clip[4 * number]))
    expected = find_templates(library, folder / "thing")
    fill(library)
    for turn in ("just written", "in memory"):
        found, seconds = timed(lambda: find_templates(library, folder / "thing"))
        assert found == expected
        print(f"a template of ten pictures in {HOURS:,} hours, with the library {turn}: {seconds:.1f} s")


def crowd(folder):
    for number in range(CROWD):
        write_video(folder / f"crowd/{number}.mp4", demo_clip(0, 4) // 3 + number, DEMO_RATE)
    index_videos(folder / "crowd", folder / "library")
    review(folder / "library", "one crowd")


def separate_pairs(folder):
    """The files are empty, and their checks are entered as if `copies` had made them."""
    random, info = np.random.default_rng(0), VideoInfo(10.0, 250, 640, 360, 25.0)
    with write_library(folder / "library") as store:
        store.database.execute("PRAGMA synchronous = OFF")
        store.settings.save(extractor={"synthetic": True})
        for pair in range(PAIRS):
            codes = (random.standard_normal(256) + random.normal(0, 0.2, (20, 2, 256))) * SPECTRUM
            features = FrameFeatures(to_codes(codes), info.duration_s)
            for side, bit_rate in enumerate((10**6, 10**7)):
                write_bytes(path := folder / f"drives/{side}/{pair // 100}/clip {pair}.mp4", b"")
                facts = Facts("h264", bit_rate, 8, None, "aac stereo", f"{pair:064}")
                described = Description(info, facts, features, fingerprint(features), NO_STILLS)
                store.files.add(path, store.save_video(f"{pair:031}{side}", described), stamp_of(path))
    (folder / "drives").rename(folder / "away")
    find_copies(folder / "library")
    with write_library(folder / "library") as store, store.database as database:
        for a, b, proposed in database.execute("SELECT a, b, proposed FROM comparisons").fetchall():
            score, segments = json.loads(proposed) or (0, [])
            checked = Checked(score, segments) if score > 0.9 else Checked(0, [])
            database.execute(
                "UPDATE comparisons SET checked = ? WHERE a = ? AND b = ?",
                [json.dumps(astuple(checked)), a, b],
            )
    (folder / "away").rename(folder / "drives")
    review(folder / "library", "separate pairs")


def review(library, kind):
    matches = len(find_copies(library).matches)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        server, serving_s = timed(lambda: review_server(library))
        threading.Thread(target=server.serve).start()
        _, page_s = timed(lambda: (page.goto(server.url), page.wait_for_selector("#list [aria-current]")))
    server.stop()
    print(f"a review of {matches:,} matches, {kind}: {serving_s:.1f} s to serve, {page_s:.1f} s for the page")


if __name__ == "__main__":
    for part in (crowd, separate_pairs, search):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SHOTLAB_CACHE"] = f"{scratch}/cache"
            part(Path(scratch))
