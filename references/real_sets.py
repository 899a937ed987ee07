"""Scoring the commands against the truth of the real sets."""

import json

import numpy as np
from sklearn.metrics import average_precision_score

from shotlab import detect_shots, find_copies
from shotlab.metrics.shots import SLACK_FRAMES, count_hits, shot_scores


def our_starts(video):
    return [shot.start_frame for shot in detect_shots(video).shots[1:]]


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


def our_scores(library):
    return {frozenset((match.a.name, match.b.name)): match.score for match in find_copies(library, 0).matches}


def score_copies(data, found):
    """`found` has each pair's score. Two clips that were padded from one film truly look alike, and do not count."""
    truth = json.loads((data / "copies/truth.json").read_text())
    true = {frozenset((pair["a"], pair["b"])) for pair in truth["pairs"]}
    padded = {name for name, video in truth["videos"].items() if "embedded" in video["edits"]}
    found = {pair: score for pair, score in found.items() if pair in true or not pair <= padded}
    right, scores = np.array([pair in true for pair in found]), np.array(list(found.values()))
    return {
        "micro_AP": average_precision_score(right, scores) * right.sum() / len(true),
        "precision": right[scores >= 0.5].mean(),
        "recall": right[scores >= 0.5].sum() / len(true),
    }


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
