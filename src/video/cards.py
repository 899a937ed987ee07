"""Pictures that show no place: flat ones, and writing on a flat ground."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .frames import LUMA, Picture

# In grey levels from a picture's median.
GROUND, INK = 8, 80
CARD_GROUND, SLIDE_GROUND, LEAST_INK = 0.8, 0.5, 0.001  # shares of the picture


@dataclass(frozen=True)
class Flatness:
    """The shares of a picture that are its ground, and that stand out from it."""

    ground: float
    ink: float

    @classmethod
    def of(cls, picture: Picture) -> Self:
        grey = picture[::2, ::2] @ LUMA
        distances = np.abs(grey - np.median(grey))
        return cls(float((distances <= GROUND).mean()), float((distances >= INK).mean()))

    @property
    def is_blank(self) -> bool:
        return self.ground > 1 - LEAST_INK

    @property
    def is_card(self) -> bool:
        return self.ground >= CARD_GROUND and self._has_letters

    @property
    def is_slide(self) -> bool:
        """Whether the picture is a card, or like one but with a banner or a figure."""
        return self.ground >= SLIDE_GROUND and self._has_letters

    @property
    def _has_letters(self) -> bool:
        """Whether enough is ink. Only letters' edges lie between ground and ink, where a dark room has much more."""
        return self.ink >= max(LEAST_INK, (1 - self.ground) / 5)
