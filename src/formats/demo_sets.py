"""A small generated set in each format. They show that code runs, no more."""

import pickle
from collections.abc import Mapping
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.files import write_bytes, write_csv, write_json, write_text
from ..core.splits import hold_out
from ..synthetic import motions
from ..synthetic.clips import DEMO_RATE, demo_clip
from ..synthetic.collage import collage
from ..synthetic.edits import edit_clip
from ..synthetic.films import demo_film
from ..video.pictures import to_jpeg
from ..video.writer import write_video
from .movienet import feature_folder, write_shots
from .multisensor import write_concept_set
from .rank_labels import RANKS

MOVIENET_SHAPES = {"place": (64,), "cast": (32,), "action": (32,), "audio": (33, 12)}


def write_movienet(
    root: Path, films: int = 12, shots: int = 80, shapes: Mapping[str, tuple[int, ...]] = MOVIENET_SHAPES
) -> None:
    names = [f"demo{number:03}" for number in range(films)]
    split = hold_out(names[::-1], 1 / 6)  # the last films are tested
    films_by_split = {part: sorted(chosen) for part, chosen in vars(split).items()}
    write_json(root / "meta" / "split318.json", films_by_split)
    for seed, name in enumerate(names):
        film = demo_film(seed, shots, shapes)
        frames = np.linspace(film.edges[:-1], film.edges[1:] - 1, 5, dtype=int).T[:, [0, 4, 1, 2, 3]]
        write_shots(root, name, frames.tolist(), film.labels.tolist())
        for modality, features in film.features.items():
            folder = feature_folder(root, modality)
            if modality in ("cast", "action"):
                rows = features[:, None] if modality == "cast" else features
                by_shot = {f"{shot:04}": row for shot, row in enumerate(rows)}
                write_bytes(folder / f"{name}.pkl", pickle.dumps(by_shot))
            else:
                (folder / name).mkdir(parents=True, exist_ok=True)
                for shot, row in enumerate(features):
                    np.save(folder / name / f"shot_{shot:04}.npy", row)


def write_bbc(root: Path, episodes: int = 7, shots: int = 80) -> None:
    for seed in range(episodes):
        film, folder = demo_film(seed, shots, {"vgg19": (48,), "hsv": (24,)}), root / f"{seed + 1:02}"
        frames = zip(film.edges[:-1], film.edges[1:] - 1, strict=True)
        write_text(folder / "shots.txt", "".join(f"{first}\t{last}\n" for first, last in frames))
        write_text(folder / "scenes.txt", ",".join(map(str, [0, *(np.flatnonzero(film.labels) + 1), shots])))
        np.savez(folder / "features.npz", vgg19=film.features["vgg19"], hsv=film.features["hsv"])


def write_demo_copies(root: Path, topics: int = 12, copies: int = 3) -> None:
    """Write a set in VCDB's layout, in which each topic is one clip and edited copies of it."""
    for topic in range(topics):
        source, random = demo_clip(topic, 4), np.random.default_rng(topic)
        clips = [source, *(edit_clip(source, random) for _ in range(copies - 1))]
        _write_topic(root, f"topic{topic:02}", clips, 4)


def write_demo_orders(root: Path, videos: int = 20, pictures: int = 3, topics: int = 4) -> None:
    """Write a set in VCDB's layout. All videos show the same pictures, a second each; a topic is only their order."""
    random = np.random.default_rng(0)
    seconds = [demo_clip(seed, 1) for seed in range(pictures)]
    orders = list(permutations(range(pictures)))
    for number in np.linspace(0, len(orders) - 1, topics).round().astype(int):
        source = np.concatenate([seconds[n] for n in orders[number]])[:, ::2, ::2][:, :62]
        clips = [edit_clip(source, random) for _ in range(videos)]
        _write_topic(root, "order" + "".join(map(str, orders[number])), clips, pictures)


def write_demo_motions(root: Path, clips: Mapping[str, int], first_seed: int = 0, **look: Any) -> None:
    """Write class folders, with this number of clips for each direction of a box. `look` goes to `moving_box`."""
    directions = [direction for direction, count in clips.items() for _ in range(count)]
    for seed, direction in enumerate(directions, first_seed):
        frames = motions.moving_box(seed, direction, **look)
        write_video(root / direction / f"{seed}.mp4", frames, motions.MOTION_FPS)


def _write_topic(root: Path, topic: str, clips: list[NDArray[np.uint8]], seconds: int) -> None:
    names = [f"{topic}_{number}.mp4" for number in range(len(clips))]
    for name, clip in zip(names, clips, strict=True):
        write_video(root / "core_dataset" / topic / name, clip, DEMO_RATE)
    whole = f"00:00:00,00:00:{seconds:02}"
    pairs = "".join(f"{a},{b},{whole},{whole}\n" for a, b in combinations(names, 2))
    write_text(root / "annotation" / f"{topic}.txt", pairs)


def write_demo_concepts(root: Path, videos: int = 24, keyframes: int = 8) -> None:
    """Write a MULTISENSOR set, in which each concept adds its own direction to a keyframe's noise."""
    random = np.random.default_rng(0)
    present = (random.random((videos, 1, 3)) < 0.5) & (random.random((videos, keyframes, 3)) < 0.4)
    signal = present.reshape(-1, 3) @ random.random((3, 16)) ** 3 * 4
    features = signal + random.random((videos * keyframes, 16))
    names = [f"video{number}" for number in range(videos)]
    write_concept_set(root, features, dict(zip(names, present, strict=True)), ["fire", "crowd", "ship"])


def write_demo_ranks(root: Path, videos: int = 6) -> None:
    """Write collages as ranked keyframes, of which the brighter rank higher."""
    random, rows = np.random.default_rng(0), []
    for video in range(videos):
        for number, rank in enumerate(random.permutation(RANKS).tolist()):
            picture, path = collage(random, 160, 64), f"video{video}/{number}.jpg"
            lit = (picture / picture.mean() * (180 - 45 * rank)).clip(0, 255).astype(np.uint8)
            write_bytes(root / path, to_jpeg(lit))
            rows.append({"video": f"video{video}", "frame": 100 * number, "path": path, "rank": rank})
    write_csv(root / "keyframes.csv", rows)
