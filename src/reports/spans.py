"""A result's scenes or, if it has none, its shots, as spans and as rows of a table."""

from ..core.files import Table
from ..scenes.detect import SceneList
from ..shots.detect import Shot, ShotList

TRANSITION_COLUMNS = "transition", "transition_s", "transition_score"


def kind_of(result: ShotList) -> str:
    return "scene" if isinstance(result, SceneList) else "shot"


def shot_ranges(result: ShotList) -> list[range]:
    if isinstance(result, SceneList):
        return [range(scene.first_shot, scene.last_shot + 1) for scene in result.scenes]
    return [range(shot, shot + 1) for shot in range(len(result.shots))]


def spans_of(result: ShotList) -> list[Shot]:
    ends = ((result.shots[shots[0]], result.shots[shots[-1]]) for shots in shot_ranges(result))
    return [Shot(first.start_s, last.end_s, first.start_frame, last.end_frame) for first, last in ends]


def timecode(time_s: float, fps: float) -> str:
    """Hours, minutes, seconds and frames: non-drop, and counted from the first frame."""
    seconds, frames = divmod(round(time_s * fps), max(round(fps), 1))
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}:{frames:02}"


def timing(span: Shot, fps: float) -> dict[str, object]:
    return {
        "duration_s": round(span.end_s - span.start_s, 6),
        "start_timecode": timecode(span.start_s, fps),
        "end_timecode": timecode(span.end_s, fps),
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
            rows.append(
                {
                    **place,
                    "shot": number + 1,
                    **vars(shot),
                    **timing(shot, result.fps),
                    **opening(result, number),
                }
            )
    return rows
