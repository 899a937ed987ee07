"""Sampling 30 frames of a 3 s clip with decord, from a proxy and from its 640x360 source."""

import time

import decord
import numpy as np

from benchmarks.measure import real_data
from shotlab.features.clips import spread
from shotlab.video.proxies import PROXY_FPS, proxy_of, read_proxy
from shotlab.video.source import Video

if __name__ == "__main__":
    film = real_data() / "films/big_buck_bunny_full.mp4"
    starts_s, seconds = np.random.default_rng(0).uniform(0, 590, 30), {}
    fps = decord.VideoReader(str(film)).get_avg_fps()
    for name, path, rate in (("source", film, fps), ("proxy", proxy_of(Video.at(film)), PROXY_FPS)):
        start = time.perf_counter()
        for start_s in starts_s:
            read_proxy(path, spread(start_s, start_s + 3, 30, rate))
        seconds[name] = (time.perf_counter() - start) / len(starts_s)
        print(f"{name}: {seconds[name] * 1000:.0f} ms a clip")
    print(f"{seconds['source'] / seconds['proxy']:.1f} times as fast")
