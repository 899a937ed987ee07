"""Frames described by the spatial maxima of several backbone layers (Kordopatis-Zilos et al., 2017)."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from ..core.cache.archives import Arrays
from ..video import scan
from ..video.frames import Picture
from ..video.info import VideoInfo
from ..video.pictures import pictures_digest
from ..video.reader import Fidelity
from ..video.sampling import SAMPLES_PER_S, SampleStream
from ..video.source import Video
from . import key_stills, probes
from .extractor import Extractor
from .key_stills import KeyStills, StillChooser
from .runners import load_runner
from .views import MIDDLE, SOURCE_SIDE, TURNED_RIGHT, WHOLE, views_of, without_borders

Maxima = NDArray[np.float16]  # (samples, views, width); zero where a frame is blank or lacks the view
ViewedFrame = dict[int, Picture]


@dataclass(frozen=True)
class SampledVideo:
    """A video's maxima and stills. Three fields have a row per probe: its sample, window and maxima (width,)."""

    info: VideoInfo
    maxima: Maxima
    probe_samples: NDArray[np.int64]
    probe_windows: NDArray[np.float32]
    probe_maxima: Maxima
    stills: KeyStills


@dataclass(frozen=True)
class LayerMaxima(Extractor):
    """Extracts the layer maxima that libraries store and fingerprint nets read."""

    name = "layer maxima"

    def upstream(self) -> object:
        return scan.VERSION, Fidelity.FINE, SAMPLES_PER_S, SOURCE_SIDE, probes.VERSION, key_stills.VERSION

    def of_video(self, video: Video) -> SampledVideo:
        arrays = self.cached(video.digest, lambda: self._describe_video(video))
        names = "maxima", "probe_samples", "probe_windows", "probe_maxima"
        info, stills = VideoInfo.from_arrays(arrays), KeyStills.from_arrays(arrays)
        video.warn_of_damage(info)
        return SampledVideo(info, **{name: arrays[name] for name in names}, stills=stills)

    def _describe_video(self, video: Video) -> Arrays:
        """Compute a video's arrays from decoded frames. The compression of stills would cost about one copy in 100."""
        chooser = StillChooser()
        samples = SampleStream(video, chooser.sample, Fidelity.FINE)
        waiting: deque[probes.Probe] = deque()
        places: dict[int, tuple[int, NDArray[np.float32]]] = {}  # each probe's sample and window, by its row

        def noting_probes() -> Iterator[Picture]:
            for number, run in enumerate(batched(samples, probes.EVERY)):
                waiting.extend(probes.probes_of(run, number * probes.EVERY))
                yield from run

        def frames() -> Iterator[ViewedFrame]:
            """Each frame's views, with the probes between the frames, so that none is held for long."""
            for number, picture in enumerate(without_borders(noting_probes())):
                yield views_of(picture, self.backbone.size)
                while waiting:
                    probe = waiting.popleft()
                    if views := views_of(probe.picture, self.backbone.size):
                        places[number + len(places) + 1] = probe.sample, probe.window
                        yield {WHOLE: views[WHOLE]}

        maxima = self.of_views(frames())
        windows = np.array([window for _, window in places.values()], np.float32)
        features: Arrays = {
            "maxima": np.delete(maxima, list(places), axis=0),
            "probe_samples": np.array([sample for sample, _ in places.values()], np.int64),
            "probe_windows": windows.reshape(-1, 4, 2),
            "probe_maxima": maxima[list(places), WHOLE],
        }
        return samples.info.as_arrays() | chooser.stills().as_arrays() | features

    def of_pictures(self, pictures: Sequence[Picture]) -> Maxima:
        """The maxima of unrelated still pictures, each treated as a frame of a video would be."""
        frames = (views_of(next(without_borders([picture])), self.backbone.size) for picture in pictures)
        return self.cached(pictures_digest(pictures), lambda: {"maxima": self.of_views(frames)})["maxima"]

    def of_views(self, frames: Iterable[ViewedFrame]) -> Maxima:
        """The maxima of each frame's views: two views for a video that is all landscape, and five for any other."""
        # For each picture: its frame, its view, and whether it is landscape.
        places: list[tuple[int, int, bool]] = []
        count = 0

        def pictures() -> Iterator[Picture]:
            nonlocal count
            for views in frames:
                places.extend((count, view, len(views) == 1) for view in views)
                count += 1
                yield from views.values()

        outputs = load_runner("pooling", self.backbone.source).run(pictures())
        pooled = [maxima.astype(np.float16) for _, maxima in outputs]
        views_used = MIDDLE + 1 if all(landscape for _, _, landscape in places) else TURNED_RIGHT + 1
        maxima = np.zeros((count, views_used, pooled[0].shape[1] if pooled else 1), np.float16)
        for (frame, view, landscape), (whole, middle) in zip(places, pooled, strict=True):
            maxima[frame, view] = whole
            if landscape:
                maxima[frame, MIDDLE] = middle
        return maxima
