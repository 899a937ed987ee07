"""Choosing keyframes: a differentiator, dark-frame removal, a PCA second pass, and voting."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..core.vectors import Floats, unit
from .samples import Samples

Run = NDArray[np.int64]  # sample numbers, in time order

# All distances are cosine distances between square-rooted embeddings.
LEAST_JUMP = 0.22
JUMP_OVER_USUAL = 2.5
USUAL_WITHIN_S = 3.0
SHORTEST_SCENE_S, LONGEST_SCENE_S = 0.4, 60.0
EXPLAINED = 0.8
DIFFERENT = 0.3  # parts of one scene must be this far apart
ALIKE = 0.12  # keyframes this near always vote
ALIKE_AT_MOST = 0.2  # the statistical bound may go up to this
SAME = 0.002  # noise on a still picture
SHARPNESS_WEIGHT = 0.1  # against how typical a frame is
LETTERING_WEIGHT = 2  # against the embedding
DARK_FLOOR, DARK_CEILING = 0.035, 0.1


def choose_keyframes(samples: Samples, count: int | None, most: int) -> list[int]:
    """The keyframes' sample numbers, rising: `count` if that many pictures differ, or else at most `most`."""
    vectors = unit(np.sign(samples.embeddings) * np.sqrt(np.abs(samples.embeddings)))
    vectors = unit(np.hstack([vectors, LETTERING_WEIGHT * samples.lettering]))
    scenes = first_pass(vectors, samples.times_s, samples.shots)
    lit = samples.luminance > _dark_bound(np.array([samples.luminance[scene].mean() for scene in scenes]))
    lit |= samples.lettering.any(1)  # a title on black
    masks = lit & samples.clean, lit, samples.luminance == samples.luminance.max()
    usable = next(mask for mask in masks if mask.any())
    usable_scenes = [scene[usable[scene]] for scene in scenes if usable[scene].any()]
    parts = [part for scene in usable_scenes for part in second_pass(vectors, scene)]

    def best(part: Run) -> int:
        """The most typical frame of a part, among its sharp ones."""
        typical = vectors[part] @ unit(vectors[part].mean(0))
        return int(part[np.argmax(typical + SHARPNESS_WEIGHT * samples.sharpness[part])])

    keys = [best(part) for part in parts]
    owners = vote(vectors[keys], samples.luminance[keys])
    weights = np.bincount(owners, [len(part) for part in parts]).astype(int)
    kept = {keys[number]: int(weights[number]) for number in np.unique(owners)}
    if count is not None and count > len(kept):
        kept = _extend(kept, vectors, np.flatnonzero(usable), count)
    return _reduce(kept, vectors, samples.sharpness, count or most)


def first_pass(vectors: Floats, times_s: Floats, shots: Run) -> list[Run]:
    """Scenes, cut where the step between two samples stands out from the steps around it.

    Within a shot, where a passing figure makes steps too, the picture must also become a different one.
    """
    steps, starts = 1 - (vectors[:-1] * vectors[1:]).sum(1), [0]
    for after in range(1, len(vectors)):
        near = slice(*times_s[1:].searchsorted(times_s[after] + np.array([-USUAL_WITHIN_S, USUAL_WITHIN_S])))
        length_s, step = times_s[after] - times_s[starts[-1]], steps[after - 1]
        adaptive = JUMP_OVER_USUAL * float(np.median(steps[near]))
        at_cut = shots[after] != shots[after - 1]
        jump = step > (np.clip(adaptive, LEAST_JUMP, DIFFERENT) if at_cut else max(adaptive, DIFFERENT))
        if (jump and length_s >= SHORTEST_SCENE_S) or length_s >= LONGEST_SCENE_S:
            starts.append(after)
    return np.split(np.arange(len(vectors)), starts[1:])


def _dark_bound(luminance: Floats) -> float:
    """The luminance that counts as dark: two deviations below the mean, clipped, as that may be negative or bright."""
    return float(np.clip(luminance.mean() - 2 * luminance.std(), DARK_FLOOR, DARK_CEILING))


def second_pass(vectors: Floats, scene: Run) -> list[Run]:
    """Split a scene into as many parts as it takes principal components to explain most of its variance.

    One component is a drift from one picture to another, so two parts are always tried. Noise has many
    components too, so a split stands only if the parts look different.
    """
    if len(scene) < 2:
        return [scene]
    variances = np.linalg.svd(vectors[scene] - vectors[scene].mean(0), compute_uv=False) ** 2
    components = int(np.searchsorted(variances.cumsum(), EXPLAINED * variances.sum())) + 1
    parts = [scene]
    while len(parts) < max(components, 2):
        splits = [(*_best_split(vectors[part]), number) for number, part in enumerate(parts) if len(part) > 1]
        distance, position, number = max(splits, default=(0, 0, 0))
        if distance < DIFFERENT:
            break
        parts[number : number + 1] = np.split(parts[number], [position])
    return parts


def _best_split(vectors: Floats) -> tuple[float, int]:
    """The distance between the two sides of the split that removes the most variance, and its place."""
    sizes = np.arange(1, len(vectors))[:, None]
    sums = vectors.cumsum(0)[:-1]
    before, after = sums / sizes, (vectors.sum(0) - sums) / sizes[::-1]
    position = int(np.argmax(np.square(before - after).sum(1) * (sizes * sizes[::-1])[:, 0]))
    return float(1 - unit(before[position]) @ unit(after[position])), position + 1


def vote(vectors: Floats, luminance: Floats) -> NDArray[np.int64]:
    """For each keyframe, the one that stands for it: the brightest of those that are alike."""
    apart = 1 - vectors @ vectors.T
    pairs = apart[np.triu_indices(len(apart), 1)]
    bound = np.clip(pairs.mean() - 2 * pairs.std(), ALIKE, ALIKE_AT_MOST) if len(pairs) else ALIKE
    owners = np.full(len(apart), -1)
    for number in np.argsort(-luminance, kind="stable"):
        if owners[number] < 0:
            owners[(owners < 0) & (apart[number] < bound)] = owners[number] = number
    return owners


def _extend(kept: dict[int, int], vectors: Floats, usable: Run, count: int) -> dict[int, int]:
    """Add the samples that are least like any keyframe, until there are enough or the rest are repeats."""
    keys, candidates = list(kept), vectors[usable]
    apart = (1 - candidates @ vectors[keys].T).min(1)
    while len(keys) < count and apart.max() > SAME:
        keys.append(int(usable[apart.argmax()]))
        apart = np.minimum(apart, 1 - candidates @ vectors[keys[-1]])
    keys.sort()
    weights = np.bincount((candidates @ vectors[keys].T).argmax(1), minlength=len(keys))
    return dict(zip(keys, weights.clip(min=1).tolist(), strict=True))


def _reduce(kept: dict[int, int], vectors: Floats, sharpness: Floats, count: int) -> list[int]:
    """Merge neighbours in time, the briefest and most alike first, so that the whole video stays covered."""
    groups = [[key] for key in sorted(kept)]
    weights = [kept[group[0]] for group in groups]
    means = [vectors[group[0]] for group in groups]

    def cost(one: int, other: int) -> float:
        weight = weights[one] * weights[other] / (weights[one] + weights[other])
        return float(weight * (1 - means[one] @ means[other]))

    costs = [cost(*pair) for pair in pairwise(range(len(groups)))]
    while len(groups) > count:
        n = int(np.argmin(costs))
        means[n : n + 2] = [unit(means[n] * weights[n] + means[n + 1] * weights[n + 1])]
        groups[n : n + 2], weights[n : n + 2] = [groups[n] + groups[n + 1]], [weights[n] + weights[n + 1]]
        first = max(n - 1, 0)
        costs[first : n + 2] = [cost(*pair) for pair in pairwise(range(first, min(n + 2, len(groups))))]
    return [
        max(group, key=lambda key: vectors[key] @ mean + SHARPNESS_WEIGHT * sharpness[key])
        for group, mean in zip(groups, means, strict=True)
    ]
