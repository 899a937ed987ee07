"""Generated videos, run through every pipeline, and a page that links the results."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .concepts.detect import detect_concepts
from .concepts.extract import extract_concepts
from .copies.find import find_copies
from .core.console import messages
from .core.files import Location, check_empty, write_bytes, write_csv
from .core.pages import write_page
from .features.weights import DEFAULT_DETECTOR, DINO_MODEL, BackboneSpec, model_folder
from .library.index import index_videos
from .reports import matches
from .reports.segments import save_segments
from .scenes.detect import detect_scenes
from .search.find import find_templates
from .shots.detect import detect_shots
from .summary.summarize import summarize
from .synthetic.clips import DEMO_RATE, demo_clip, demo_shot
from .video.pictures import resize, to_jpeg
from .video.writer import write_video

SIZE, DEMO_FPS = (320, 180), 24
CONCEPT = "chequered floor"


@dataclass(frozen=True)
class DemoVideos:
    """The generated files. `videos` holds the film, a clip, its copies and an unrelated clip; `templates` has one."""

    film: Path
    videos: Path
    templates: Path


def write_demo_videos(out: Location) -> DemoVideos:
    """Generate a film of three scenes, a clip with an edited and a partial copy, and a template."""
    folder = Path(out)
    turns = [(place, turn) for place in (1, 2, 3) for turn in range(4)]
    dialogues = [demo_shot(10 * place + turn % 2, 36, place, SIZE) for place, turn in turns]
    film = write_video(folder / "videos/film.mp4", np.concatenate(dialogues), DEMO_FPS)
    clip, other = demo_clip(1, 8), demo_clip(2, 8)
    edited = np.stack([resize(frame, 160, 90, (0.1, 0.1, 0.9, 0.9))[:, ::-1] for frame in clip])
    excerpt = clip[2 * DEMO_RATE : 6 * DEMO_RATE]
    versions = {
        "clip": clip,
        "clip mirrored and framed": np.pad(edited, ((0, 0), (18, 18), (32, 32), (0, 0))),
        "compilation": np.concatenate([demo_clip(3, 4), excerpt, demo_clip(4, 4)]),
        "unrelated": other,
    }
    for name, frames in versions.items():
        write_video(folder / f"videos/{name}.mp4", frames, DEMO_RATE)
    for number in (18, 24, 30):
        write_bytes(folder / f"templates/second picture/{number}.jpg", to_jpeg(clip[number]))
    return DemoVideos(film, folder / "videos", folder / "templates")


def run_demo(out: Location) -> Path:
    """Run every pipeline on generated videos, in a new or empty folder, and return the page of results."""
    folder = Path(out)
    check_empty(folder)
    for source in (BackboneSpec.named(None).source, DEFAULT_DETECTOR, DINO_MODEL):
        model_folder(source)  # with no network, fail while the folder is still empty
    made = write_demo_videos(folder)
    messages.print("Finding shots and scenes")
    shots, scenes = detect_shots(made.film), detect_scenes(made.film)
    save_segments(shots, folder / "shots.html")
    save_segments(scenes, folder / "scenes.html")
    messages.print("Finding copies and templates")
    index_videos([made.videos], folder / "library")
    copies = find_copies(folder / "library")
    # All generated pictures are of one kind, so weaker hits would be everywhere.
    hits = find_templates(folder / "library", made.templates, min_score=0.7)
    matches.save_matches(copies, folder / "copies.csv")
    matches.save_matches(hits, folder / "templates.csv")
    messages.print("Summarizing")
    summary = summarize(made.film, folder / "summary")
    messages.print("Training a concept detector")
    tags = detect_concepts(*_train_concept(folder / "concepts"))
    results = {"shots": shots, "scenes": scenes, "copies": copies, "hits": hits, "summary": summary}
    write_page(folder / "index.html", "reports/templates/demo.html", **results, tags=tags)
    return folder / "index.html"


def _train_concept(folder: Path) -> tuple[list[Path], Path]:
    """Train a concept detector. Returns two unseen videos, one of them with the concept, and its checkpoint."""
    from .training.entry import train

    def video(path: Path, seed: int, marked: int | None) -> Path:
        shots = [demo_shot(100 + 10 * seed + number, DEMO_FPS) for number in range(3)]
        if marked is not None:
            squares = (np.indices(shots[0].shape[1:3]) // (8 + seed % 5)).sum(0) % 2
            shots[marked] = shots[marked] // 4 + (180 * squares[..., None]).astype(np.uint8)
        return write_video(path, np.concatenate(shots), DEMO_FPS)

    marks = {seed: seed % 3 if seed < 6 else None for seed in range(12)}
    for seed, marked in marks.items():
        video(folder / f"videos/{seed}.mp4", seed, marked)
    rows = [
        {"video": seed, "concept": CONCEPT, "start_s": at, "end_s": at + 1}
        for seed, at in marks.items()
        if at is not None
    ]
    write_csv(folder / "labels.csv", rows)
    extract_concepts([folder / "videos"], [folder / "labels.csv"], folder / "set")
    train("experiment=concepts", f"datamodule.root={folder / 'set'}", f"hydra.run.dir={folder / 'run'}")
    unseen = [video(folder / "with.mp4", 20, 1), video(folder / "without.mp4", 21, None)]
    return unseen, folder / "run/checkpoints/best.ckpt"
