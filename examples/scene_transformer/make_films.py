"""Generate small labelled films for `VideoFolder`: `python make_films.py DIR`. They show that code runs, no more."""

import sys
from pathlib import Path

import numpy as np

from shotlab.synthetic.clips import demo_shot
from shotlab.video.writer import write_video

SPLITS = ["train"] * 6 + ["val"] * 2 + ["test"] * 6
SCENES, SHOT_FRAMES, FPS = 5, 18, 24

for film, split in enumerate(SPLITS):
    lengths = np.random.default_rng(film).integers(3, 7, SCENES)
    places = SCENES * film + np.arange(SCENES).repeat(lengths)
    shots = [demo_shot(100 * film + shot, SHOT_FRAMES, place) for shot, place in enumerate(places)]
    video = write_video(Path(sys.argv[1], split, f"film{film}.mp4"), np.concatenate(shots), FPS)
    np.savetxt(video.with_suffix(".txt"), lengths.cumsum()[:-1] * SHOT_FRAMES / FPS, "%.2f")
