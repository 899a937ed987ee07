"""What an editor leaves at the start of a scene: a fade, black, a title card, and longer shots."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..core.vectors import Floats
from ..shots.detect import ShotList
from ..video.cards import Flatness
from ..video.pictures import from_jpeg
from .cues import log_lengths

# Log-odds that a scene starts there. A dissolve gets them in full from a second on.
FADE, DISSOLVE, AFTER_BLACK, AT_CARD = 3.0, 1.0, 4.0, 4.0
WITHIN_A_BREAK = -6.0
LONG_SHOT, MOST_LOG_LENGTH = 0.3, 1.5  # for each unit of a shot's log length over the film's median
# A mark that is at more than this share of the boundaries is the film's style, and says less.
RARE = 0.2


@dataclass(frozen=True)
class Editing:
    """The marks of a video's editing.

    Attributes:
        black, cards: (shots,), whether each is flat, or is writing on a flat ground.
        fades, dissolves: (shots - 1,), from 0 to 1.
    """

    durations_s: Floats
    black: NDArray[np.bool_]
    cards: NDArray[np.bool_]
    fades: Floats
    dissolves: Floats

    @classmethod
    def of(cls, video: ShotList) -> Self:
        flatness = [Flatness.of(from_jpeg(jpeg)) for jpeg in video.thumbnails]
        black, cards = np.array([(each.is_blank, each.is_card) for each in flatness]).T
        if np.mean(black | cards) > 0.5:  # as in a talk of slides
            black = cards = np.zeros_like(cards)
        kinds = np.array([each.kind for each in video.boundaries], str)
        lengths_s = np.array([each.end_s - each.start_s for each in video.boundaries])
        durations_s = np.array([shot.end_s - shot.start_s for shot in video.shots])
        fades, dissolves = 1.0 * (kinds == "fade"), (kinds == "dissolve") * lengths_s.clip(max=1)
        return cls(durations_s, black, cards, fades, dissolves)

    @property
    def breaks(self) -> NDArray[np.bool_]:
        """(shots,): whether each shot is black or a card, and so shows no place."""
        return self.black | self.cards

    def log_odds(self) -> Floats:
        """(shots - 1,): evidence for a scene's start. A card opens the next scene; black closes the one before."""
        odds = length_odds(self.durations_s)
        odds += FADE * _by_rarity(self.fades) + DISSOLVE * _by_rarity(self.dissolves)
        odds[self.breaks[:-1] | self.breaks[1:]] = WITHIN_A_BREAK
        after_black, at_card = np.zeros((2, len(self.breaks) + 1))  # for each shot's start, and for the end
        for first, end in np.flatnonzero(np.diff(np.pad(self.breaks, 1))).reshape(-1, 2):
            if (cards := self.cards[first:end]).any():
                at_card[first + cards.argmax()] = 1
            elif first > 0:
                after_black[end] = 1
        marks = AFTER_BLACK * _by_rarity(after_black[1:-1]) + AT_CARD * _by_rarity(at_card[1:-1])
        return np.where(marks > 0, marks, odds)


def length_odds(durations_s: Floats) -> Floats:
    """(shots - 1,): log-odds of a boundary from shot lengths. Scenes tend to open and to close on long shots."""
    longer = log_lengths(durations_s).clip(-MOST_LOG_LENGTH, MOST_LOG_LENGTH)
    odds: Floats = LONG_SHOT * (longer[:-1] + longer[1:])
    return odds


def _by_rarity(marks: Floats) -> Floats:
    share = (np.count_nonzero(marks) - 1) / max(len(marks), 1)
    return marks * (RARE / max(share, RARE)) ** 2
