"""Which file of a group of duplicates to keep. This only suggests: shotlab deletes no video."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .comparisons import LEAST_GAP_S
from .files import FileFacts

# What a bit is worth in each codec, beside H.264. Codecs that code each frame alone count as it does, since
# they hold masters.
BIT_WORTH = {"av1": 2.0, "hevc": 1.6, "vp9": 1.5, "mpeg4": 0.6, "mpeg2video": 0.4, "mpeg1video": 0.3}
ABOUT_THE_SAME = 0.05  # as a share, of pixels or of a bit rate


def choose_keep(files: Sequence[FileFacts], own_s: Mapping[Path, float]) -> tuple[Path, str]:
    """The file, and the reason. Each criterion in turn narrows the choice, until one file is left.

    Args:
        own_s: how much more footage each file has than some one of them.
    """

    def useful_bits(file: FileFacts) -> float:
        return (file.bit_rate or 8 * file.size / file.duration_s) * BIT_WORTH.get(file.codec or "", 1)

    def within(slack: float) -> Callable[[float], float]:
        return lambda best: best - slack

    def nearly(best: float) -> float:
        return best * (1 - ABOUT_THE_SAME)

    # An offline file may have been deleted, so to suggest it could cost the last copy.
    criteria: list[tuple[str, Callable[[FileFacts], float], Callable[[float], float]]] = [
        ("it is not offline", lambda file: not file.offline, within(0)),
        ("the most complete", lambda file: own_s[file.video], within(LEAST_GAP_S)),
        ("it has sound", lambda file: bool(file.sound), within(0)),
        ("it is HDR", lambda file: bool(file.hdr), within(0)),
        ("the highest resolution", lambda file: file.width * file.height, nearly),
        ("the highest bit rate for its codec", useful_bits, nearly),
    ]
    left, reasons = list(files), []
    for reason, value, least in criteria:
        bar = least(max(map(value, left)))
        if len(better := [file for file in left if value(file) >= bar]) < len(left):
            left = better
            reasons.append(reason)
    if len(left) > 1:
        reasons.append("the shortest path among equals")
    keep = min((file.video for file in left), key=lambda path: (len(str(path)), path))
    return keep, ", then ".join(reasons)
