"""Three ways to split videos that each have a class: by group, by video and by topic."""

from collections import defaultdict
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..core.errors import ShotlabError
from ..core.splits import SPLITS, Member, Splits, check_fold, deal_shared_folds, hold_out, split_by_fold
from ..formats.topic_sets import TopicVideo

Videos = list[Member[TopicVideo]]

GROUP_FOLDS, TOPIC_FOLDS = 5, 4
VAL_PARTS = 5  # one of this many parts of the untested groups validates
HELD_SHARE = 0.15  # of each topic's videos, for validation and again for the test
VAL_TOPICS = 0.25  # of the topics that are not tested


def split_by_group(
    videos: Videos, fold: int, folds: int | None, seed: int, root: Path
) -> Splits[Member[TopicVideo]]:
    """Folds of whole groups, with classes spread as evenly as those allow. A video with no group is its own."""
    groups = np.unique([video.group or video.name for video in videos], return_inverse=True)[1]
    topics = np.unique([video.item.topic for video in videos], return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, topics.max() + 1), int)
    np.add.at(counts, (groups, topics), 1)
    if len(counts) < max(folds or 0, 2):
        raise ShotlabError(f"{root}: {len(counts)} group(s) of videos are too few to split. Add more.")
    folds = folds or min(GROUP_FOLDS, len(counts))
    check_fold(fold, folds)
    random = np.random.default_rng(seed)
    tested = deal_shared_folds(counts, folds, random) == fold
    if len(counts) == 2:  # enough for a set that states its test part
        tested[:] = False
    validated = np.zeros_like(tested)
    validated[~tested] = _validation_groups(counts[~tested], random)
    parts = ~(tested | validated), validated, tested
    grouped = list(zip(videos, groups, strict=True))
    return Splits(*([video for video, group in grouped if part[group]] for part in parts))


def _validation_groups(counts: NDArray[np.int64], random: np.random.Generator) -> NDArray[np.bool_]:
    """Which groups validate, given each one's number of videos in each class, (groups, classes)."""
    chosen: NDArray[np.bool_] = deal_shared_folds(counts, VAL_PARTS, random) == 0
    sizes = counts.sum(1)
    is_small = sizes <= ceil(sizes.sum() / VAL_PARTS)
    for in_class in counts.T > 0:  # validation sees a rare class too, if a small group has it
        candidates = np.flatnonzero(in_class & is_small)
        if len(candidates) and not chosen[in_class].any():
            chosen[candidates[sizes[candidates].argmin()]] = True
    for group in np.flatnonzero(chosen):  # but every class keeps a group to train on
        untrained = ~counts[~chosen].any(0)
        chosen[group] = not counts[group, untrained].any()
    return chosen


def split_by_video(videos: Videos, seed: int) -> Splits[Member[TopicVideo]]:
    """Split the videos 70/15/15 within each class, as TRN's reference does."""
    random = np.random.default_rng(seed)
    shuffled = [[each[n] for n in random.permutation(len(each))] for each in _by_topic(videos)]
    dealt = [hold_out(each, HELD_SHARE) for each in shuffled]
    return Splits(*([video for topic in dealt for video in getattr(topic, name)] for name in SPLITS))


def split_by_topic(videos: Videos, fold: int, folds: int | None, root: Path) -> Splits[Member[TopicVideo]]:
    """Split the videos so that whole classes are held out."""
    topics = split_by_fold(_by_topic(videos), fold, folds or TOPIC_FOLDS, VAL_TOPICS, f"topics in {root}")
    return Splits(*([video for topic in part for video in topic] for part in vars(topics).values()))


def _by_topic(videos: Videos) -> list[Videos]:
    by_topic = defaultdict(list)
    for video in videos:
        by_topic[video.item.topic].append(video)
    return list(by_topic.values())
