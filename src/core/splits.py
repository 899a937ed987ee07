"""Dividing items between training, validation and the test."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .errors import ShotlabError

SPLITS = ("train", "val", "test")
# Of a video that no fold tests. As an index, it picks the last model, which learns from all folds.
NO_FOLD = -1


@dataclass(frozen=True)
class Member[Item]:
    """A film, a video or a topic of a data set.

    Attributes:
        split: the one that the set itself gives it, if any.
        group: a person or a source. The members of one group never lie in two splits.
    """

    name: str
    item: Item
    split: str | None = None
    group: str | None = None

    def holding[Other](self, item: Other) -> Member[Other]:
        return Member(self.name, item, self.split, self.group)


@dataclass(frozen=True)
class Splits[Item]:
    train: list[Item]
    val: list[Item]
    test: list[Item]


def check_fold(fold: int, folds: int) -> None:
    if not isinstance(fold, int) or not 0 <= fold < folds:
        raise ShotlabError(f"datamodule.fold is {fold}. Choose from 0 to {folds - 1}.")


def split_by_fold[Item](
    items: list[Item], fold: int, folds: int, val_share: float, what: str
) -> Splits[Item]:
    """Test the items at `fold` modulo `folds`, and validate on evenly spaced ones of the rest."""
    check_fold(fold, folds)
    test = items[fold::folds]
    rest = [item for position, item in enumerate(items) if position % folds != fold]
    if not test or len(rest) < 2:
        raise ShotlabError(
            f"{len(items)} {what} are too few to train, validate and test fold {fold}. Add more."
        )
    count = min(max(round(len(rest) * val_share), 1), len(rest) - 1)
    held = {(2 * step + 1) * len(rest) // (2 * count) for step in range(count)}
    train = [item for position, item in enumerate(rest) if position not in held]
    return Splits(train, [rest[position] for position in sorted(held)], test)


def hold_out[Item](items: list[Item], share: float) -> Splits[Item]:
    """Test the first `share` of the items, and validate on as many of the next. Fewer than three all train."""
    held = max(round(share * len(items)), 1) if len(items) >= 3 else 0
    return Splits(train=items[2 * held :], val=items[held : 2 * held], test=items[:held])


def deal_folds(positive: NDArray[np.bool_], folds: int, random: np.random.Generator) -> NDArray[np.int64]:
    """A fold for each video, so that the folds' numbers of positives, and their sizes, differ by one at most."""
    shuffled = random.permutation(len(positive))
    fold = np.empty(len(positive), np.int64)
    fold[shuffled[np.argsort(~positive[shuffled], kind="stable")]] = np.arange(len(positive)) % folds
    return fold


def folds_in_order(positive: NDArray[np.bool_], folds: int) -> NDArray[np.int64]:
    """A fold for each video, with no shuffling: positives and negatives are each cut into equal runs."""
    fold = np.empty(len(positive), np.int64)
    for members in (np.flatnonzero(positive), np.flatnonzero(~positive)):
        for number, run in enumerate(np.array_split(members, folds)):
            fold[run] = number
    return fold


def deal_shared_folds(
    positive: NDArray[np.bool_ | np.integer], folds: int, random: np.random.Generator
) -> NDArray[np.int64]:
    """One fold for each video (videos, concepts), as balanced as can be for all concepts, rarest first.

    A row may also be a group of videos, with their number in each class.
    """
    rarity = positive / positive.sum(0).clip(min=1)
    shuffled = random.permutation(len(positive))
    held = np.zeros((folds, positive.shape[1]))
    sizes = np.zeros(folds)
    fold = np.empty(len(positive), np.int64)
    for video in shuffled[np.argsort(-rarity[shuffled].max(1), kind="stable")]:
        fold[video] = chosen = np.argmin(held @ rarity[video] + sizes / len(positive))
        held[chosen] += rarity[video]
        sizes[chosen] += 1 / positive.shape[1]
    return fold
