"""A result's scenes or, if it has none, its shots, as spans and as rows of a table."""

from ..core.files import Table
from ..scenes.detect import SceneList
from ..shots.detect import Shot, ShotList
from ..video.batch import Results
from ..video.timecodes import Timecodes

TRANSITION_COLUMNS = "transition", "transition_s", "transition_score"


def named[Listed: ShotList](result: ShotList | Results[Listed]) -> list[tuple[str, ShotList]]:
    """Each video's result, with the name that its outputs get."""
    if isinstance(result, ShotList):
        return [(result.video.stem, result)]
    return [(result.names[each.video], each) for each in result.videos]


def kind_of(result: ShotList) -> str:
    return "scene" if isinstance(result, SceneList) else "shot"


def shot_ranges(result: ShotList) -> list[range]:
    if isinstance(result, SceneList):
        return [range(scene.first_shot, scene.last_shot + 1) for scene in result.scenes]
    return [range(shot, shot + 1) for shot in range(len(result.shots))]


def spans_of(result: ShotList) -> list[Shot]:
    ends = ((result.shots[shots[0]], result.shots[shots[-1]]) for shots in shot_ranges(result))
    return [Shot(first.start_s, last.end_s, first.start_frame, last.end_frame) for first, last in ends]


def timing(span: Shot, fps: float) -> dict[str, object]:
    return {
        "duration_s": round(span.end_s - span.start_s, 6),
        "start_timecode": Timecodes(fps).at(span.start_s),
        "end_timecode": Timecodes(fps).at(span.end_s),
    }


def opening(result: ShotList, shot: int) -> dict[str, object]:
    """The transition into a shot. The first has none."""
    if not 0 < shot <= len(result.boundaries):
        return dict.fromkeys(TRANSITION_COLUMNS)
    boundary = result.boundaries[shot - 1]
    values = boundary.kind, round(boundary.end_s - boundary.start_s, 6), boundary.score
    return dict(zip(TRANSITION_COLUMNS, values, strict=True))


def span_rows(result: ShotList) -> Table:
    """A row per scene or, if there are none, per shot. They are numbered from 1."""
    kind = kind_of(result)
    return [
        {kind: number, **vars(span)} | ({"shots": len(shots)} if kind == "scene" else {})
        for number, (span, shots) in enumerate(zip(spans_of(result), shot_ranges(result), strict=True), 1)
    ]


def table_rows(result: ShotList) -> Table:
    """`span_rows`, with the kind of transition that opens each."""
    rows = zip(span_rows(result), shot_ranges(result), strict=True)
    return [{**row, "transition": opening(result, shots[0])["transition"]} for row, shots in rows]


def shot_rows(result: ShotList) -> Table:
    """A row per shot, with its video and, if there are scenes, its scene. Both are numbered from 1."""
    rows = []
    for scene, numbers in enumerate(shot_ranges(result), 1):
        place = {"video": result.video} | ({"scene": scene} if isinstance(result, SceneList) else {})
        for number in numbers:
            shot = result.shots[number]
            times = vars(shot) | timing(shot, result.fps)
            rows.append({**place, "shot": number + 1, **times, **opening(result, number)})
    return rows
