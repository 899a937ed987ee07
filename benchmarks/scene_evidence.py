"""What each kind of evidence adds to `shotlab scenes` with no training."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import average_precision_score, f1_score

from benchmarks.measure import real_data
from references.speech_mixes import shares_following_speech
from shotlab import detect_shots
from shotlab.core.console import print_table
from shotlab.features.weights import BackboneSpec
from shotlab.formats.bbc import list_episodes
from shotlab.formats.films import Wanted
from shotlab.scenes.editing import Editing, length_odds
from shotlab.scenes.extractor import MODALITIES, ShotExtractor
from shotlab.scenes.untrained import untrained_scores, untrained_starts
from shotlab.video.source import Video


def score_set(root, with_lengths):
    """These sets have features and shot lengths, but no pictures and no sound."""
    rows = []
    for film in (member.item() for member in list_episodes(root, Wanted())):
        durations_s = np.diff(film.edges) / film.fps
        scores = untrained_scores(film.shots(), with_lengths * length_odds(durations_s))
        found = np.isin(np.arange(1, len(durations_s)), untrained_starts(scores, durations_s))
        rows.append((average_precision_score(film.labels, scores), f1_score(film.labels, found)))
    return dict(zip((f"{root.name} mAP", f"{root.name} F1"), np.mean(rows, axis=0), strict=True))


def f1_of(near):
    """`near` is (true, found)."""
    return 2 * near[linear_sum_assignment(near, maximize=True)].sum() / sum(near.shape)


def score_film(path):
    """IBM's scenes start at one end of a fade or a dissolve, and ours within it."""
    shots, true_s = detect_shots(path), np.loadtxt(path.with_suffix(".scenes.txt"))[1:, :1]
    true_s /= shots.fps
    features = ShotExtractor(BackboneSpec.named(None), MODALITIES).of_video(Video.at(path))
    dino = ShotExtractor(BackboneSpec.named("dinov2"), ("place",)).of_video(Video.at(path))
    seen, editing = {name: features[name] for name in ("place", "colour")}, Editing.of(shots)
    no_transitions = replace(editing, fades=0 * editing.fades, dissolves=0 * editing.dissolves)
    for name, (given, log_odds) in {
        "the default": (seen, editing.log_odds()),
        "without transitions": (seen, no_transitions.log_odds()),
        "without lengths": (seen, replace(editing, durations_s=1 + 0 * editing.durations_s).log_odds()),
        "with DINOv2 for the place": (seen | dino, editing.log_odds()),
        **{
            f"with {name}": (seen | {name: features[name]}, editing.log_odds())
            for name in ("cast", "audio", "background")
        },
    }.items():
        starts = untrained_starts(untrained_scores(given, log_odds, editing.breaks), editing.durations_s)
        found = [shots.boundaries[start - 1] for start in starts]
        times_s, starts_s, ends_s = np.array([(each.time_s, each.start_s, each.end_s) for each in found]).T
        yield {
            "evidence": name,
            "found": len(found),
            "F1 within 1 s": f1_of(np.abs(true_s - times_s) <= 1),
            "within 1 s of the transition": f1_of((starts_s - 1 <= true_s) & (true_s <= ends_s + 1)),
        }


if __name__ == "__main__":
    data = real_data()
    print_table(
        [
            {"evidence": name} | score_set(data / "bbc", lengths) | score_set(data / "ovsd", lengths)
            for name, lengths in {"the default": True, "without lengths": False}.items()
        ]
    )
    print_table(list(score_film(data / "films/big_buck_bunny_full.mp4")), "Big Buck Bunny")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            [shares_following_speech(data, Path(scratch))],
            "Mixes that are nearer to their speech than their music",
        )
