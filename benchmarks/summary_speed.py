"""The carver beside PyPI's seam-carving, and `summarize` on a ten-minute film beside a bare decode."""

import tempfile
import time

import numpy as np
import seam_carving

from benchmarks.measure import SHOTLAB, bare_decode, cold, real_data
from shotlab.summary.carving import carve, keep
from shotlab.summary.scanning import fetch_frames


def ours(picture, width, height):
    turned = keep(picture, carve(picture, width)).swapaxes(0, 1)
    return keep(turned, carve(turned, height)).swapaxes(0, 1)


def peer(picture, width, height):
    return seam_carving.resize(picture, (width, height), energy_mode="forward")


if __name__ == "__main__":
    film, seconds = real_data() / "films/big_buck_bunny_full.mp4", {}
    strip = np.hstack(fetch_frames(film, [500, 1200, 2000, 2800]))
    for method in (ours, peer):
        method(strip[:32, :32].copy(), 24, 24)  # both compile on first use
        start = time.perf_counter()
        assert method(strip, 1536, 288).shape == (288, 1536, 3)
        seconds[method] = time.perf_counter() - start
    print(
        f"carving: {seconds[ours]:.1f} s, seam-carving {seconds[peer]:.1f} s, "
        f"{seconds[peer] / seconds[ours]:.1f} times as fast"
    )
    with tempfile.TemporaryDirectory() as out:
        decode, summary = bare_decode(film), cold(SHOTLAB, "summarize", film, "--out", out)
    print(
        f"summarize: {summary.seconds:.0f} s, {summary.private_mb:.0f} MB, "
        f"{summary.seconds / decode.seconds:.1f} times a decode"
    )
