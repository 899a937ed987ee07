"""A video's summary as files: keyframes, ranks, tapestries, a contact sheet, a heat map and a page."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import overload

from ..core.console import messages
from ..core.files import Location, Locations, as_paths, csv_bytes
from ..core.output_folder import OutputFolder
from ..core.pages import clock, data_url, relative_url, render
from ..core.spans import Span
from ..formats.labels import read_table
from ..formats.rank_labels import OVERVIEW_FILE, RANK_FILE, read_rank
from ..shots.detect import list_shots
from ..video.batch import Problem, over_videos
from ..video.folders import output_names, single_file, videos_in
from ..video.pictures import to_jpeg
from ..video.source import Video
from .keyframe_pictures import draw_contact_sheet, draw_heat_map
from .rank_and_weave import RankedFrames, Ranker, check_count, rank_and_weave

MAP_STEP = 8  # pixels per cell of the page's frame maps


@dataclass(frozen=True)
class Keyframe:
    time_s: float
    frame: int
    rank: int
    image: Path


@dataclass(frozen=True)
class Summary:
    """Keyframes in time order; rank 0 is the highest. Tapestry k holds ranks 0 to k."""

    video: Path
    keyframes: list[Keyframe]
    tapestries: list[Path]
    page: Path
    ranks: Path
    contact_sheet: Path
    heat_map: Path
    damage: list[Span] = field(default_factory=list)


@dataclass(frozen=True)
class Summaries:
    """Several videos' summaries. `table` lists the keyframes of them all, and `page` links the summaries."""

    videos: list[Summary]
    failed: list[Problem]
    table: Path | None
    page: Path | None


@overload
def summarize(
    video: Location,
    out: Location,
    count: int | None = None,
    checkpoint: Location | None = None,
    backbone: str | None = None,
) -> Summary: ...
@overload
def summarize(
    video: list[str] | list[Path],
    out: Location,
    count: int | None = None,
    checkpoint: Location | None = None,
    backbone: str | None = None,
) -> Summaries: ...
def summarize(
    video: Locations,
    out: Location,
    count: int | None = None,
    checkpoint: Location | None = None,
    backbone: str | None = None,
) -> Summary | Summaries:
    """Summarize a video into a folder. Files that you put or edited there are kept.

    Ranks that you corrected in the folder's ranks.csv are used in place of the model's.

    Args:
        video: a file. A folder, or a list of files and folders, gives `Summaries`: each video gets a folder
            in `out`, and a bad one is passed over.
        count: the number of keyframes; by default it is chosen.
        checkpoint: of `experiment=importance`.
        backbone: the one that compares keyframes for their ranks or, with a checkpoint, where its own is now.
    """
    check_count(count)
    folder, ranker = OutputFolder(Path(out)), Ranker.load(Path(checkpoint) if checkpoint else None, backbone)
    if path := single_file(video):
        return _write_summary(Video.at(path), path.name, folder, count, ranker)
    files = videos_in(as_paths(video))
    names = output_names(files, as_paths(video))

    def write(each: Video) -> Summary:
        name = names[each.path]
        return _write_summary(each, name, OutputFolder(folder.path / name), count, ranker)

    results = over_videos(files, write, "Summarizing")
    if not results.videos:
        return Summaries([], results.failed, None, None)
    table, page = _write_overview(folder, results.videos, results.failed, names)
    return Summaries(results.videos, results.failed, table, page)


def _write_overview(
    folder: OutputFolder, summaries: list[Summary], failed: list[Problem], names: dict[Path, str]
) -> tuple[Path, Path]:
    rows = []
    for summary in summaries:
        for keyframe in summary.keyframes:
            image = keyframe.image.relative_to(folder.path).as_posix()
            rows.append({"video": summary.video, **vars(keyframe), "image": image})
    page = folder.path / "index.html"
    entries = [
        {"name": names[summary.video], "keyframes": len(summary.keyframes)}
        | {"page": relative_url(summary.page, page), "picture": relative_url(summary.tapestries[1], page)}
        for summary in summaries
    ]
    html = render("summary/templates/summaries.html", entries=entries, failed=failed)
    table = folder.write(OVERVIEW_FILE, csv_bytes(rows))
    return table, folder.write(page.name, html.encode(errors="replace"))


def _write_summary(
    video: Video, name: str, folder: OutputFolder, count: int | None, ranker: Ranker
) -> Summary:
    """Write one video's summary. `name` tells the video from others in a data set of corrected summaries."""
    source, content, corrected = video.path, video.digest, {}
    if folder.subject == content and RANK_FILE in folder.earlier and folder.is_users(RANK_FILE):
        table = read_table(folder.path / RANK_FILE, "frame", "rank")
        corrected = {row.integer(row.cells["frame"]): read_rank(row, row.cells["rank"]) for row in table}
        messages.print(f"Using your ranks in {folder.path / RANK_FILE}.")
    ranked = rank_and_weave(video, count, ranker, corrected)
    keyframes = []
    columns = ranked.frames, ranked.times_s, ranked.ranks, ranked.jpegs
    for frame, time_s, rank, jpeg in zip(*columns, strict=True):
        image = folder.write(f"keyframes/{content[:6]}-{frame:06}.jpg", jpeg)
        keyframes.append(Keyframe(time_s, frame, rank, image))
    rows = []
    for k in keyframes:
        path = k.image.relative_to(folder.path).as_posix()
        rows.append({"video": name, "frame": k.frame, "path": path, "rank": k.rank, "time_s": k.time_s})
    jpegs = [to_jpeg(tapestry.picture, 90) for tapestry in ranked.tapestries]
    up_to_date = corrected.keys() == set(ranked.frames)
    images = [each.image for each in keyframes]
    summary = Summary(
        source,
        keyframes,
        tapestries=[folder.write(f"tapestry-level{level}.jpg", jpeg) for level, jpeg in enumerate(jpegs)],
        page=folder.write("summary.html", _page(source, folder.path, ranked, jpegs, images)),
        ranks=folder.path / RANK_FILE if up_to_date else folder.write(RANK_FILE, csv_bytes(rows)),
        contact_sheet=folder.write("contact-sheet.jpg", draw_contact_sheet(ranked)),
        heat_map=folder.write("distances.png", draw_heat_map(ranked)),
        damage=list_shots(video).damage,
    )
    folder.close(content)
    return summary


def _page(video: Path, folder: Path, ranked: RankedFrames, jpegs: list[bytes], images: list[Path]) -> bytes:
    levels = []
    for tapestry, jpeg in zip(ranked.tapestries, jpegs, strict=True):
        grid = tapestry.frame_map[MAP_STEP // 2 :: MAP_STEP, MAP_STEP // 2 :: MAP_STEP]
        size = dict(zip(("height", "width"), tapestry.frame_map.shape, strict=True))
        encoded = base64.b64encode(grid.astype("<u2").tobytes()).decode()
        cells = [[keyframe, *cell] for keyframe, cell in tapestry.cells.items()]
        levels.append(
            {"picture": data_url(jpeg), "map": encoded, "columns": grid.shape[1], "cells": cells, **size}
        )
    keyframes = [
        {"time_s": time_s, "label": clock(time_s), "still": relative_url(image, folder / "summary.html")}
        for time_s, image in zip(ranked.times_s, images, strict=True)
    ]
    source = relative_url(video, folder / "summary.html")
    template = "summary/templates/summary.html"
    html = render(template, name=video.name, source=source, levels=levels, keyframes=keyframes)
    return html.encode(errors="replace")
