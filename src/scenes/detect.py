"""From a video file to its scenes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import overload

import numpy as np

from ..core.console import messages
from ..core.errors import ShotlabError
from ..core.files import Location, Locations, as_paths
from ..core.vectors import Floats
from ..features.weights import BackboneSpec
from ..shots.detect import ShotList, list_shots
from ..video.batch import Results, over_videos
from ..video.folders import single_file
from ..video.source import Video
from .affinity import Shots, shot_affinity
from .cues import boundary_cues
from .editing import Editing
from .extractor import ShotExtractor
from .net_input import as_trained, rows_around
from .partitions import group
from .untrained import untrained_scores, untrained_starts

DEFAULT_MODALITIES = ("place", "colour")
CANDIDATES_PER_SCENE = 2

Scorer = Callable[[Shots, Floats], Floats]  # from the features and the durations


@dataclass(frozen=True)
class Scene:
    """A run of shots. `end_s` is exclusive and `last_shot` inclusive. `score` is that of its opening boundary."""

    start_s: float
    end_s: float
    first_shot: int
    last_shot: int
    score: float


@dataclass(frozen=True)
class SceneList(ShotList):
    scenes: list[Scene]


@dataclass(frozen=True)
class _Model:
    score: Scorer
    threshold: float


@overload
def detect_scenes(
    video: Location, count: int | None = None, checkpoint: Location | None = None, backbone: str | None = None
) -> SceneList: ...
@overload
def detect_scenes(
    video: list[str] | list[Path],
    count: int | None = None,
    checkpoint: Location | None = None,
    backbone: str | None = None,
) -> Results[SceneList]: ...
def detect_scenes(
    video: Locations,
    count: int | None = None,
    checkpoint: Location | None = None,
    backbone: str | None = None,
) -> SceneList | Results[SceneList]:
    """Find a video's shots and group them into scenes.

    Args:
        video: a file. A folder, or a list of files and folders, gives `Results`, and a bad file is passed over.
        count: the number of scenes; by default it is chosen. A video with fewer shots gives one per shot.
        checkpoint: of a scene model. By default, shots are grouped with no training.
        backbone: an option of the `backbone` group, a hub name or a folder. The default is MobileNetV3,
            or the backbone that the checkpoint names.
    """
    if count is not None and count < 1:
        raise ShotlabError(f"Cannot make {count} scenes. Ask for 1 or more.")
    extractor, model = ShotExtractor(BackboneSpec.named(backbone), DEFAULT_MODALITIES), None
    if checkpoint is not None:
        extractor, model = _trained(Path(checkpoint), extractor, backbone)
    find = partial(_list_scenes, extractor=extractor, model=model, count=count)
    if path := single_file(video):
        return find(Video.at(path))
    return over_videos(as_paths(video), find, "Finding scenes")


def _list_scenes(
    video: Video, extractor: ShotExtractor, model: _Model | None, count: int | None
) -> SceneList:
    features = extractor.of_video(video)
    shot_list = list_shots(video)
    shots = shot_list.shots
    durations_s = np.array([shot.end_s - shot.start_s for shot in shots])
    if model:
        log_odds, scores = None, model.score(features, durations_s)
    else:
        editing = Editing.of(shot_list)
        log_odds = editing.log_odds()
        scores = untrained_scores(features, log_odds, editing.breaks)
    if count is not None:
        if count > len(shots):
            messages.print(
                f"{video.path} has only {len(shots)} shot(s), so it gives no more scenes than that."
            )
        candidates = np.argsort(-scores, kind="stable")[: CANDIDATES_PER_SCENE * count] + 1
        starts = group(shot_affinity(features), candidates, min(count, len(shots)), log_odds)
    elif model:
        starts = (np.flatnonzero(scores >= model.threshold) + 1).tolist()
    else:
        starts = untrained_starts(scores, durations_s)
    opening = [1.0, *(round(value, 4) for value in scores.tolist())]
    scenes = [
        Scene(shots[first].start_s, shots[end - 1].end_s, first, end - 1, opening[first])
        for first, end in pairwise([0, *starts, len(shots)])
    ]
    return SceneList(**vars(shot_list), scenes=scenes)


def _trained(checkpoint: Path, default: ShotExtractor, backbone: str | None) -> tuple[ShotExtractor, _Model]:
    import torch

    from ..nets.boundary_net import BoundaryNet
    from ..nets.checkpoint import load_net

    net, card = load_net(checkpoint, "scenes")
    card.check_net(net, BoundaryNet)
    assert isinstance(net, BoundaryNet)
    reads_cues = net.reads == "cues"
    if reads_cues and (backbone or not card.extractor):  # it carries over to any backbone
        modalities = card.extractor["modalities"] if card.extractor else default.modalities
        extractor = ShotExtractor(default.backbone, tuple(modalities))
    else:
        remedy = "Train on the output of `shotlab extract scenes`, or use experiment=scenes."
        extractor = ShotExtractor.from_record(card.video_extractor(checkpoint, remedy), checkpoint, backbone)

    def score(features: Shots, durations_s: Floats) -> Floats:
        if len(durations_s) == 1:
            return np.zeros(0, np.float32)
        given = {"cues": boundary_cues(features, durations_s)} if reads_cues else features
        rows = rows_around(as_trained(given, card.net["shapes"]), net.margin, 0, len(durations_s) - 1)
        tensors = {name: torch.from_numpy(values).float() for name, values in rows.items()}
        with torch.inference_mode():
            return net.score_film(tensors).numpy()

    return extractor, _Model(score, float(net.threshold))
