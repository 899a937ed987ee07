"""What describes a shot: place, colour, cast, action, and its sound, whole or separated."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched

import numpy as np

from ..core.cache.archives import Arrays
from ..core.console import track
from ..core.errors import ShotlabError
from ..core.vectors import Values
from ..features.extractor import Extractor
from ..features.objects import detect_objects
from ..features.runners import embed
from ..features.speech import SpeechSpectrogram, separate, speech_between
from ..features.weights import DEFAULT_DETECTOR
from ..shots.finder import KEY_FRAMES, FoundShots, find_shots, shots_key
from ..video.audio import STEPS, Spectrogram, Spectrum, spectrum_between
from ..video.frames import Frame, Picture
from ..video.pictures import colour_histogram, fit_within, resize, to_jpeg
from ..video.scan import scan
from ..video.source import Video
from ..video.stills import Picker, pick, squares, stills_at

STANDARD_MODALITIES = ("place", "colour", "cast", "action", "audio")
SEPARATED = ("speech", "background")
MODALITIES = (*STANDARD_MODALITIES, *SEPARATED)
FROM_PICTURES = ("place", "colour")  # these need only a shot's key frames
DETECTION_SIDE = 480
PERSON_SCORE, MOST_PEOPLE = 0.8, 5
COLOUR_SIZE = (160, 160)
DIFFERENCE_GAIN, MID_GREY = 2, 128
SHOTS_PER_BATCH = 32


@dataclass(frozen=True)
class ShotExtractor(Extractor):
    name = "shot"

    modalities: tuple[str, ...]
    detector: str = DEFAULT_DETECTOR

    def __post_init__(self) -> None:
        if not self.modalities or set(self.modalities) - set(MODALITIES):
            raise ShotlabError(
                f"Cannot extract {list(self.modalities)}. Choose from {', '.join(MODALITIES)}."
            )

    def further_models(self) -> dict[str, str]:
        return {"detector": self.detector} if "cast" in self.modalities else {}

    def upstream(self) -> object:
        sound = [(recorder.key, STEPS) for recorder in self._sound_recorders()]
        return shots_key(), sound or None

    def _sound_recorders(self) -> list[Spectrogram]:
        whole = [Spectrogram()] if "audio" in self.modalities else []
        return whole + ([SpeechSpectrogram()] if set(SEPARATED) & set(self.modalities) else [])

    def of_video(self, video: Video) -> Arrays:
        """Features (shots, ...) for each modality. Each is cached on its own, so sets of modalities share them."""

        def compute(modality: str) -> Arrays:
            shots = find_shots(video, None, *self._sound_recorders())
            return {modality: getattr(self, f"_{modality}")(video, shots)}

        features: Arrays = {}
        for modality in filter(self.modalities.__contains__, MODALITIES):
            features |= replace(self, modalities=(modality,)).cached(video.digest, partial(compute, modality))
        return features

    def of_key_pictures(self, shots: Iterable[list[Picture]]) -> Arrays:
        """The features in `FROM_PICTURES`, for shots that come as three pictures each."""
        side, colours = self.backbone.size, []

        def squared() -> Iterator[Picture]:
            for pictures in shots:
                colours.append(_histogram([resize(picture, *COLOUR_SIZE) for picture in pictures]))
                yield from (resize(picture, side, side) for picture in pictures)

        place = self._mean_per_shot(squared())
        return {"place": place, "colour": np.stack(colours)}

    def _mean_per_shot(self, key_pictures: Iterable[Picture]) -> Values:
        vectors = embed(self.backbone.source, key_pictures)
        means: Values = vectors.reshape(-1, KEY_FRAMES, vectors.shape[1]).mean(1)
        return means

    def _place(self, video: Video, shots: FoundShots) -> Values:
        return self._mean_per_shot(squares(video, shots.stills(shots.key_frames()), self.backbone.size))

    def _colour(self, video: Video, shots: FoundShots) -> Values:
        stills = batched(shots.stills(shots.key_frames()), KEY_FRAMES)
        return np.stack([_histogram([still.picture(COLOUR_SIZE) for still in shot]) for shot in stills])

    def _action(self, video: Video, shots: FoundShots) -> Values:
        """TSN's two streams: the key frames, and their differences from the frames before."""
        frames = shots.key_frames().ravel()
        times_s = shots.times_s[frames].tolist()
        before_s = shots.times_s[(frames - 1).clip(min=0)].tolist()
        differences = scan(video, _Differences(times_s, before_s, self.backbone.size))
        motion = self._mean_per_shot(still.picture() for still in stills_at(differences, times_s))
        return np.hstack([replace(self, modalities=("place",)).of_video(video)["place"], motion])

    def _cast(self, video: Video, shots: FoundShots) -> Values:
        """The mean over the people in the middle key frame, or zeros if there are none."""
        middle_s = shots.times_s[shots.key_frames()[:, KEY_FRAMES // 2]].tolist()
        nobody = np.zeros_like(replace(self, modalities=("place",)).of_video(video)["place"][0])
        rows = []
        batches = list(batched(pick(video, middle_s, DETECTION_SIDE), SHOTS_PER_BATCH))
        for batch in track(batches, "Finding people"):
            pictures = [fit_within(still.picture(), DETECTION_SIDE) for still in batch]
            detections = detect_objects(self.detector, pictures, PERSON_SCORE)
            for picture, found in zip(pictures, detections, strict=True):
                named_boxes = zip(found.names, found.boxes, strict=True)
                boxes = [box.tolist() for name, box in named_boxes if name == "person"]
                boxes.sort(key=lambda box: (box[0] - box[2]) * (box[3] - box[1]))  # the largest first
                side = self.backbone.size
                people = [resize(picture, side, side, box) for box in boxes[:MOST_PEOPLE]]
                rows.append(embed(self.backbone.source, people).mean(0) if people else nobody)
        return np.stack(rows)

    def _audio(self, video: Video, shots: FoundShots) -> Values:
        sound = scan(video, Spectrogram())
        return np.stack([spectrum_between(sound.arrays["spectrum"], *span_s) for span_s in shots.spans_s()])

    def _speech(self, video: Video, shots: FoundShots) -> Values:
        speech, _ = _separated(video)
        return np.stack([speech_between(speech, *span_s) for span_s in shots.spans_s()])

    def _background(self, video: Video, shots: FoundShots) -> Values:
        _, background = _separated(video)
        return np.stack([spectrum_between(background, *span_s) for span_s in shots.spans_s()])


def _separated(video: Video) -> tuple[Spectrum, Spectrum]:
    sound = scan(video, SpeechSpectrogram()).arrays
    return separate(sound["spectrum"], sound["speaking"])


def _histogram(pictures: list[Picture]) -> Values:
    """The colour histogram of every other pixel, since averaging would mix colours that are not there."""
    return colour_histogram(np.concatenate(pictures)[::2, ::2])


class _Differences(Picker):
    """Keeps how each picked frame differs from the one before it, as a square picture around mid-grey."""

    def __init__(self, times_s: list[float], before_s: list[float], side: int) -> None:
        super().__init__([*times_s, *before_s], side)
        self.key = self.key, "differences", DIFFERENCE_GAIN
        self.previous: Picture | None = None

    def encode(self, frame: Frame) -> bytes:
        now = frame.picture(self.side, self.side)
        change = now.astype(np.int16) - (now if self.previous is None else self.previous)
        self.previous = now
        difference = (MID_GREY + DIFFERENCE_GAIN * change).clip(0, 255).astype(np.uint8)
        return to_jpeg(difference, self.quality)
