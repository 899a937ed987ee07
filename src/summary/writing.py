"""Where a picture has lines of writing. The net is made by `writing_training`."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from ..core.vectors import Values
from ..features.runners import onnx_session
from ..video.frames import Picture
from ..video.pictures import resize

NET = Path(__file__).with_name("writing.onnx")
CELL, PIXELS = 8, 768 * 432
SURE_LOGIT, LIKELY_LOGIT = 0.5, -1.5  # logits: a line is followed to its faint ends if some of it is sure
LEAST_SURE_CELLS = 4
MARGIN_CELLS = np.array([2.0, 0.7])  # in cells, across and down


@cache
def _net() -> Any:
    return onnx_session(NET)


def find_writing(picture: Picture) -> Values:
    """(lines, 4): the left, top, right and bottom of each line of writing, as shares of the picture."""
    scale = (PIXELS / (picture.shape[0] * picture.shape[1])) ** 0.5
    cells = np.maximum(np.round(scale * np.array(picture.shape[1::-1]) / CELL), 1).astype(int)
    ((logits,),) = _net().run(None, {"pictures": resize(picture, *(CELL * cells))[None]})
    parts, _ = ndimage.label(logits > LIKELY_LOGIT)
    boxes = []
    for number, (down, across) in enumerate(ndimage.find_objects(parts), 1):
        if np.count_nonzero(logits[parts == number] > SURE_LOGIT) >= LEAST_SURE_CELLS:
            top_left = (np.array([across.start, down.start]) - MARGIN_CELLS) / cells
            bottom_right = (np.array([across.stop, down.stop]) + MARGIN_CELLS) / cells
            boxes.append([*top_left, *bottom_right])
    return np.array(boxes, np.float32).reshape(-1, 4).clip(0, 1)
