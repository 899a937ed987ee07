"""FFmpeg's filters, applied to one frame at a time: fields, deinterlacing and tone mapping."""

from fractions import Fraction
from functools import cache, partial

import av
import numpy as np
from av.filter import Graph
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from ..core.cache.archives import Arrays, cached

# Colour tags are given by their numbers in ITU-T H.273.
HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
BT709, UNSPECIFIED, BT2020 = 1, 2, 9
TO_SDR = "out_transfer=bt709:out_primaries=bt709:intent=perceptual"
# PQ is limited to HLG's 1,000 nits first. Room for its 10,000 would leave most pictures dim.
TO_HLG = "out_transfer=arib-std-b67"
TABLE_STEPS = 33


def filter_graph(frame: av.VideoFrame, *filters: tuple[str, str | None]) -> Graph:
    """A chain of filters, each a name and its arguments, for frames like this one."""
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    graph.link_nodes(source, *(graph.add(*each) for each in filters), graph.add("buffersink")).configure()
    return graph


def deinterlaced(frame: av.VideoFrame) -> av.VideoFrame:
    """The first field, with the rows between interpolated along edges. It needs no other frame."""
    graph = filter_graph(frame, ("estdif", "mode=frame"))
    graph.vpush(frame)
    graph.vpush(None)
    return graph.vpull()


def tone_mapped(picture: NDArray[np.uint8], transfer: int, primaries: int) -> NDArray[np.uint8]:
    """An RGB picture of an HDR signal, as an ordinary screen should show it."""
    return np.array(Image.fromarray(picture).filter(_tone_table(transfer, primaries)))


@cache
def _tone_table(transfer: int, primaries: int) -> ImageFilter.Color3DLUT:
    """A look-up table from HDR to SDR. FFmpeg takes seconds to set up tone mapping, so it maps a colour grid once."""
    key = "tone table", transfer, primaries, TO_HLG, TO_SDR, TABLE_STEPS
    return ImageFilter.Color3DLUT(TABLE_STEPS, cached(key, partial(_map_grid, transfer, primaries))["table"])


def _map_grid(transfer: int, primaries: int) -> Arrays:
    most = np.iinfo(np.uint16).max
    steps = np.linspace(0, most, TABLE_STEPS).round().astype(np.uint16)
    blue, green, red = np.meshgrid(steps, steps, steps, indexing="ij")
    grid = av.VideoFrame.from_ndarray(np.stack([red, green, blue], -1).reshape(-1, TABLE_STEPS, 3), "rgb48le")
    grid.color_trc, grid.color_primaries = transfer, BT2020 if primaries == UNSPECIFIED else primaries
    mappings = (TO_HLG, TO_SDR) if HDR_TRANSFERS[transfer] == "PQ" else (TO_SDR,)
    filters = [each for step in mappings for each in (("scale", step), ("format", "rgb48le"))]
    graph = filter_graph(grid, *filters)
    graph.vpush(grid)
    return {"table": (graph.vpull().to_ndarray().reshape(-1, 3) / most).astype(np.float32)}
