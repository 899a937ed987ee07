"""Which file of a group of duplicates to keep. This only suggests: shotlab deletes no video."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..library.comparisons import LEAST_GAP_S, Framing
from ..library.files import FileFacts

# What a bit is worth in each codec, beside H.264. Codecs that code each frame alone count as it does, since
# they hold masters.
BIT_WORTH = {"av1": 2.0, "hevc": 1.6, "vp9": 1.5, "mpeg4": 0.6, "mpeg2video": 0.4, "mpeg1video": 0.3}
SAME_BIT_RATE = 0.05  # as a share
SAME_AREA = 0.1  # as a share; borders are measured on small frames


class Candidate(NamedTuple):
    file: FileFacts
    more_s: float
    framing: Framing

    @property
    def damaged_s(self) -> float:
        return sum(each.end_s - each.start_s for each in self.file.damage or ())

    @property
    def pixels(self) -> float:
        """The number of pixels in the picture, without its borders."""
        return self.file.width * self.file.height * self.framing.picture

    @property
    def useful_bits(self) -> float:
        bit_rate = self.file.bit_rate or 8 * self.file.size / self.file.duration_s
        return bit_rate * BIT_WORTH.get(self.file.codec or "", 1)


class Criterion(NamedTuple):
    """A reason to prefer a file. Values within `slack` and `share` of the best are level with it."""

    reason: str
    value: Callable[[Candidate], float]
    slack: float = 0
    share: float = 0


CRITERIA = [
    Criterion("the least damaged", lambda each: -each.damaged_s),
    # An offline file may have been deleted, so to suggest it could cost the last copy.
    Criterion("it is not offline", lambda each: not each.file.offline),
    Criterion("the most complete", lambda each: each.more_s, slack=LEAST_GAP_S),
    Criterion("it has sound", lambda each: bool(each.file.sound)),
    Criterion("the least cropped", lambda each: each.framing.view, share=SAME_AREA),
    Criterion("it is HDR", lambda each: bool(each.file.hdr)),
    Criterion("the highest resolution", lambda each: each.pixels, share=SAME_AREA),
    Criterion("the least border", lambda each: each.framing.picture, share=SAME_AREA),
    Criterion("the highest bit rate for its codec", lambda each: each.useful_bits, share=SAME_BIT_RATE),
]


def choose_keep(
    files: Sequence[FileFacts], more_s: Sequence[float], framings: Sequence[Framing]
) -> tuple[int, str]:
    """Choose the file to keep, by its place and with the reason. Each criterion in turn narrows the choice.

    Args:
        more_s: how much more footage each file has than some one of them.
        framings: each file's, with their views on one scale.
    """
    candidates = list(map(Candidate, files, more_s, framings))
    left, reasons = candidates, []
    for reason, value, slack, share in CRITERIA:
        values = [value(each) for each in left]
        if min(values) < (least := max(values) * (1 - share) - slack):
            left = [candidate for candidate, each in zip(left, values, strict=True) if each >= least]
            reasons.append(reason)
    if len(left) > 1:
        reasons.append("the shortest path among equals")
    keep = min(left, key=lambda each: (len(str(each.file.video)), each.file.video.parts))
    is_outdone = keep.pixels < (1 - SAME_AREA) * max(each.pixels for each in candidates)
    caveat = "; but another has a higher resolution" if is_outdone else ""
    return candidates.index(keep), ", then ".join(reasons) + caveat
