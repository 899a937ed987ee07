"""Copies that pooled features miss, and other moments that they take for copies, made from real clips."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measure import real_data
from shotlab import find_copies, index_videos
from shotlab.core.console import print_table
from shotlab.video.reader import VideoReader
from shotlab.video.writer import write_video

SIZE, RATE = (384, 216), 25
EDITED_CLIPS = 11
CORNERS = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]])


def read(path):
    with VideoReader(path) as reader:
        frames = [(frame.time_s, frame.picture(*SIZE)) for frame in reader.decode()]
    times_s = np.arange(0.01, frames[-1][0], 1 / RATE)
    return np.stack([frames[n - 1][1] for n in np.searchsorted([time_s for time_s, _ in frames], times_s)])


def inset(frames, other, random):
    width, height = (round(side * 0.36) for side in SIZE)
    left, top = (
        random.choice([10, whole - part - 10]) for whole, part in zip(SIZE, (width, height), strict=True)
    )
    shown = np.resize(other, frames.shape)
    shown[:, top : top + height, left : left + width] = [
        cv2.resize(frame, (width, height), interpolation=cv2.INTER_AREA) for frame in frames
    ]
    return shown


def filmed(frames, other, random):
    """A screen with a dark rim, in a room, before a hand-held camera."""
    place = (0.22 + 0.56 * CORNERS + random.normal(0, 0.025, (4, 2))) * SIZE
    shake = cv2.GaussianBlur(random.normal(0, 22, (len(frames), 2)), (1, 51), 8)
    room = other[len(other) // 2].copy()
    cv2.fillConvexPoly(room, np.int32(place.mean(0) + 1.12 * (place - place.mean(0))), (12, 12, 14))
    onto_screen = cv2.getPerspectiveTransform(CORNERS * np.float32(SIZE), np.float32(place))
    for frame, (x, y) in zip(frames, shake, strict=True):
        glowing = (35 + 215 * (cv2.blur(frame, (3, 3)) / 255) ** 0.8 * [0.9, 0.95, 1]).astype(np.uint8)
        scene = cv2.warpPerspective(
            glowing, onto_screen, SIZE, room.copy(), borderMode=cv2.BORDER_TRANSPARENT
        )
        yield cv2.warpAffine(scene, np.float32([[1, 0, x], [0, 1, y]]), SIZE, borderMode=cv2.BORDER_REFLECT)


def ticker(frames, *_):
    for number, frame in enumerate(frames.copy()):
        frame[-36:] = 240
        cv2.putText(
            frame, "Markets fell again as talks went on " * 9, (-4 * number, 204), 0, 0.8, (0, 0, 90), 2
        )
        yield frame


def replaced(frames, other, _):
    return np.concatenate([frames[: 4 * RATE], other[:RATE], frames[5 * RATE :]])


EDITS = {
    "upside down": lambda frames, *_: frames[:, ::-1, ::-1],
    "inset": inset,
    "filmed": filmed,
    "portrait": lambda frames, *_: frames[:, :, 130:254],
    "turned": lambda frames, *_: np.rot90(frames, axes=(1, 2)),
    "dim": lambda frames, *_: frames // 6,
    "ticker": ticker,
    "twice as fast": lambda frames, *_: frames[::2],
    "slow motion": lambda frames, *_: frames[2 * RATE : 6 * RATE].repeat(3, axis=0),
    "a second replaced": replaced,
}


def write_set(folder):
    """Each edit has a folder of its own with the originals, so that no copy is found through another."""
    clips, random = sorted((real_data() / "clips").glob("*.mp4")), np.random.default_rng(0)
    for number, path in enumerate(clips):
        frames = read(path)
        for moment, part in enumerate((frames[: len(frames) * 9 // 20], frames[len(frames) * 11 // 20 :])):
            write_video(folder / "moments" / f"{path.stem} {moment}.mp4", part, RATE)
        if number % 3 == 0 and number // 3 < EDITED_CLIPS:
            other = read(clips[number + 1])
            for name, edit in EDITS.items():
                write_video(folder / name / f"{path.stem} copy.mp4", edit(frames[3:], other, random), RATE)


def score(folder):
    originals = [real_data() / "clips" / f"{path.stem.split()[0]}.mp4" for path in (folder / "dim").iterdir()]
    rows = []
    for name in [*EDITS, "moments"]:
        with tempfile.TemporaryDirectory() as library:
            index_videos([folder / name, *(originals if name in EDITS else [])], library)
            matches = find_copies(library).matches
        own = [match for match in matches if match.a.stem.split()[0] == match.b.stem.split()[0]]
        kinds = Counter(match.kind for match in own)
        pairs = len(originals) if name in EDITS else len(list((folder / name).iterdir())) // 2
        counts = {
            "duplicate": kinds["duplicate"],
            "partial": kinds["partial"],
            "other clips": len(matches) - len(own),
        }
        rows.append({"edit": name, "pairs": pairs} | counts)
    return rows


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(sys.argv[1] if len(sys.argv) > 1 else scratch)  # a folder to keep the videos in
        if not (kept / "moments").exists():
            write_set(kept)
        print_table(score(kept), "Matches with the source. Two moments of a clip should not match.")
