"""From a video file to its shots, and to their features in the same pass."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, astuple, dataclass, field
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ..core.console import progress
from ..core.files import Location, digest, file_digest
from ..core.threads import run_ahead
from ..features.cache import Arrays, cached
from ..nets.transition_numpy import Weights
from ..video.audio import Spectrogram
from ..video.frames import Frame
from ..video.reader import VideoInfo, VideoReader
from .detector import shipped_weights
from .features import MODALITIES, ShotExtractor, ShotPictures, take_pictures
from .stream import stream_shots

SHOTS_AHEAD, SHOTS_PER_BATCH = 128, 16


@dataclass(frozen=True)
class Shot:
    """Ends are exclusive. A gradual transition is divided between its two shots."""

    start_s: float
    end_s: float
    start_frame: int
    end_frame: int


@dataclass(frozen=True)
class ShotList:
    """A video's shots, which cover it without gaps. `thumbnails` holds a JPEG for each."""

    video: Path
    duration_s: float
    frames: int
    width: int
    height: int
    fps: float
    shots: list[Shot]
    thumbnails: list[bytes] = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "thumbnails"} | {
            "video": str(self.video)
        }


@dataclass(frozen=True)
class DescribedShots:
    """`key_frames` is (shots, 3); `features` is (shots, ...) for each modality."""

    shots: ShotList
    key_frames: NDArray[np.int64]
    features: dict[str, NDArray[np.float32]]


def detect_shots(video: Location, checkpoint: Location | None = None) -> ShotList:
    """Find a video's cuts, dissolves and fades.

    Args:
        checkpoint: of `experiment=shots`; by default, the detector that ships with shotlab.
    """
    if checkpoint is None:
        return describe_shots(Path(video), None).shots
    from ..nets.checkpoint import load_net

    state = load_net(Path(checkpoint), "shots")[0].state_dict()
    return describe_shots(Path(video), None, {name: value.numpy() for name, value in state.items()}).shots


def describe_shots(
    video: Path, extractor: ShotExtractor | None, weights: Weights | None = None
) -> DescribedShots:
    """Find the shots and extract their features in one pass, or take both from the cache."""
    detector = weights or shipped_weights()
    with VideoReader(video, rough=True) as reader:  # a bad file is refused before any model is fetched
        settings = (
            "shots",
            digest([a.tobytes().hex() for a in detector.values()]),
            extractor and extractor.key,
        )
        arrays = cached(file_digest(video), settings, lambda: _read(reader, detector, extractor))
    info = VideoInfo.from_numbers(arrays["info"].tolist())
    times_s = [*arrays["start_s"].tolist(), info.duration_s]
    edges = [*arrays["start_frame"].tolist(), info.frames]
    shots = [Shot(times_s[n], times_s[n + 1], edges[n], edges[n + 1]) for n in range(len(edges) - 1)]
    thumbnails = [part.tobytes() for part in np.split(arrays["jpegs"], arrays["jpeg_sizes"].cumsum()[:-1])]
    features = {name: arrays[name] for name in MODALITIES if name in arrays}
    return DescribedShots(
        ShotList(video, **asdict(info), shots=shots, thumbnails=thumbnails), arrays["key_frames"], features
    )


def _read(reader: VideoReader, weights: Weights, extractor: ShotExtractor | None) -> Arrays:
    modalities = extractor.modalities if extractor else ()
    spectrogram, stop = Spectrogram(), Event()

    def frames(report: Callable[[float], None]) -> Iterator[Frame]:
        for frame in reader.frames(spectrogram.soundtrack.add if "audio" in modalities else None):
            if stop.is_set():
                return
            if frame.index % 32 == 0:
                report(frame.time_s)
            yield frame

    kept: list[tuple[int, float, list[int], bytes]] = []
    described = []
    # The detector's small products gain nothing from BLAS threads, which would spin on the decoder's cores.
    with threadpool_limits(1, "blas"), progress(reader.path.name, reader.expected_s) as report:
        shots = stream_shots(frames(report), weights, with_motion="action" in modalities)
        with run_ahead((take_pictures(shot, extractor) for shot in shots), SHOTS_AHEAD, stop) as ready:
            if extractor:
                extractor.load()
            batch: list[ShotPictures]
            while batch := list(islice(ready, SHOTS_PER_BATCH)):
                kept += [(shot.start_frame, shot.start_s, shot.key_frames, shot.thumbnail) for shot in batch]
                described.append(extractor.describe(batch) if extractor else {})
    start_frame, start_s, key_frames, jpegs = zip(*kept, strict=True)
    arrays: Arrays = {name: np.concatenate([part[name] for part in described]) for name in described[0]}
    if "audio" in modalities:
        spans = zip(start_s, [*start_s[1:], reader.info.duration_s], strict=True)
        arrays["audio"] = np.stack([spectrogram.between(*span) for span in spans])
    return arrays | {
        "info": np.array(astuple(reader.info), dtype=np.float64),
        "start_frame": np.array(start_frame),
        "start_s": np.array(start_s),
        "key_frames": np.array(key_frames),
        "jpegs": np.frombuffer(b"".join(jpegs), np.uint8),
        "jpeg_sizes": np.array([len(jpeg) for jpeg in jpegs]),
    }
