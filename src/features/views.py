"""Sampled frames made ready for copy detection: borders cut off, blank ones marked, dim ones brightened."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from ..video.borders import content_box
from ..video.frames import Picture
from ..video.pictures import resize

# A frame is described in several views, so that a copy that was cropped to portrait or turned still
# meets its source. Landscape frames have the first two; portrait frames have all but the second.
WHOLE, MIDDLE, NARROW, TURNED_LEFT, TURNED_RIGHT = range(5)
VIEW_PAIRS = np.array([(WHOLE, WHOLE), (MIDDLE, NARROW), (WHOLE, TURNED_LEFT), (WHOLE, TURNED_RIGHT)])

SOURCE_SIDE = 224
LONGEST_RUN = 24
PORTRAIT_BELOW = 0.85
BLANK_DETAIL = 3  # of 255
BRIGHT_ENOUGH = 160  # of 255: a frame whose highlights are darker is brightened to this
MOST_BRIGHTENING = 6.0
RIM = 4  # pixels
NEW_LAYOUT = 20  # of 255: a sudden change of the rim by this much starts a new run


def view_size(side: int) -> tuple[int, int]:
    """A 3:2 width and height with three quarters of the area of a square of `side`."""
    height = round(side * 0.7 / 16) * 16
    return height * 3 // 2, height


def without_borders(pictures: Iterable[Picture]) -> Iterator[Picture]:
    """The pictures without their borders, found per run of frames, since a compilation frames each clip differently."""
    run: list[Picture] = []
    rim, change = None, 0.0
    for picture in pictures:
        edges = picture[:RIM], picture[-RIM:], picture[:, :RIM], picture[:, -RIM:]
        previous, rim = rim, np.concatenate([edge.ravel() for edge in edges]).astype(np.int16)
        earlier, change = change, 0.0 if previous is None else float(np.abs(rim - previous).mean())
        if len(run) == LONGEST_RUN or change > max(NEW_LAYOUT, 2 * earlier):
            yield from content_box(frames := np.stack(run)).cut(frames)
            run = []
        run.append(picture)
    if run:
        yield from content_box(frames := np.stack(run)).cut(frames)


def _reduced(picture: Picture, factor: int) -> Picture:
    rows, columns = (side // factor for side in picture.shape[:2])
    whole_cells = picture[: rows * factor, : columns * factor]
    reduced: Picture = cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA)
    return reduced


def views_of(picture: Picture, side: int) -> dict[int, Picture]:
    """A frame's pictures by view, or none if it is blank. `MIDDLE` is read from the maps of `WHOLE`."""
    width, height = view_size(side)
    landscape = picture.shape[1] / picture.shape[0] >= PORTRAIT_BELOW
    whole = resize(picture, width, height) if landscape else resize(picture, height, width)
    small = _reduced(whole, height // 20).astype(np.int16)
    curvature = max(np.abs(np.diff(small, 2, axis=axis)[2:-2, 2:-2]).max() for axis in (0, 1))
    if curvature <= BLANK_DETAIL:
        return {}
    if (gain := min(BRIGHT_ENOUGH / small.max(), MOST_BRIGHTENING)) > 1:
        whole = cv2.LUT(whole, (np.arange(256) * gain).clip(max=255).astype(np.uint8))
    if landscape:
        return {WHOLE: whole}
    narrow = resize(whole, width // 3, height)
    return {WHOLE: whole, NARROW: narrow, TURNED_LEFT: np.rot90(whole), TURNED_RIGHT: np.rot90(whole, -1)}
