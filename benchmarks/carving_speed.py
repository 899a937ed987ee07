"""The carver beside PyPI's seam-carving."""

import time

import numpy as np
import seam_carving

from benchmarks.measure import real_data
from shotlab.summary.carving import find_seams
from shotlab.video.source import Video
from shotlab.video.stills import pick


def ours(picture, width, height):
    turned = find_seams(picture, width).carve(picture).swapaxes(0, 1)
    return find_seams(turned, height).carve(turned).swapaxes(0, 1)


def peer(picture, width, height):
    return seam_carving.resize(picture, (width, height), energy_mode="forward")


if __name__ == "__main__":
    film, seconds = real_data() / "films/big_buck_bunny_full.mp4", {}
    strip = np.hstack([still.picture() for still in pick(Video.at(film), [21, 50, 83, 117], 640)])
    for method in (ours, peer):
        method(strip[:32, :32].copy(), 24, 24)  # both compile on first use
        start = time.perf_counter()
        assert method(strip, 1536, 288).shape == (288, 1536, 3)
        seconds[method] = time.perf_counter() - start
    print(
        f"carving: {seconds[ours]:.1f} s, seam-carving {seconds[peer]:.1f} s, "
        f"{seconds[peer] / seconds[ours]:.1f} times as fast"
    )
