"""A video's summary as files: keyframes, ranks, tapestries, a contact sheet, a heat map and a page."""

import base64
import io
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.console import messages
from ..core.files import Location, csv_bytes
from ..core.output_folder import OutputFolder
from ..core.pages import clock, data_url, relative_url, render
from ..formats.labels import read_table
from ..formats.rank_labels import read_rank
from ..summary.rank_and_weave import RankedFrames, rank_and_weave
from ..video.pictures import fit_within, to_jpeg
from ..video.reader import video_digest

RANK_FILE = "ranks.csv"
MAP_STEP = 4  # pixels per cell of the page's frame maps
SHEET_COLUMNS, SHEET_SIDE, CAPTION_HEIGHT, GAP = 6, 256, 22, 6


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


def summarize(
    video: Location,
    out: Location,
    count: int | None = None,
    checkpoint: Location | None = None,
    backbone: str | None = None,
) -> Summary:
    """Summarize a video into a folder. Files that you put or edited there are kept.

    Ranks that you corrected in the folder's ranks.csv are used in place of the model's.

    Args:
        count: the number of keyframes; by default it is chosen.
        checkpoint: of `experiment=importance`.
        backbone: the one that compares keyframes for their ranks or, with a checkpoint, where its own is now.
    """
    source, folder = Path(video), OutputFolder(Path(out))
    content, corrected = video_digest(source), {}
    if folder.subject == content and RANK_FILE in folder.earlier and folder.is_users(RANK_FILE):
        table = read_table(folder.path / RANK_FILE, "frame", "rank")
        corrected = {row.integer(row.cells["frame"]): read_rank(row, row.cells["rank"]) for row in table}
        messages.print(f"Using your ranks in {folder.path / RANK_FILE}.")
    net = Path(checkpoint) if checkpoint else None
    ranked = rank_and_weave(source, content, count, net, backbone, corrected)
    keyframes = []
    for frame, time_s, rank, picture in zip(
        ranked.frames, ranked.times_s, ranked.ranks, ranked.pictures, strict=True
    ):
        # The video is in the name, so that a corrected rank file never comes to point at another's picture.
        image = folder.write(f"keyframes/{content[:6]}-{frame:06}.jpg", to_jpeg(picture, 90))
        keyframes.append(Keyframe(time_s, frame, rank, image))
    rows = [
        {
            "video": source.name,
            "frame": k.frame,
            "path": k.image.relative_to(folder.path).as_posix(),
            "rank": k.rank,
            "time_s": k.time_s,
        }
        for k in keyframes
    ]
    jpegs = [to_jpeg(tapestry.picture, 90) for tapestry in ranked.tapestries]
    up_to_date = corrected.keys() == set(ranked.frames)
    summary = Summary(
        source,
        keyframes,
        tapestries=[folder.write(f"tapestry-level{level}.jpg", jpeg) for level, jpeg in enumerate(jpegs)],
        page=folder.write("summary.html", _page(source, folder.path, ranked, jpegs)),
        ranks=folder.path / RANK_FILE if up_to_date else folder.write(RANK_FILE, csv_bytes(rows)),
        contact_sheet=folder.write("contact-sheet.jpg", _contact_sheet(ranked)),
        heat_map=folder.write("distances.png", _heat_map(ranked)),
    )
    folder.close(content)
    return summary


def _page(video: Path, folder: Path, ranked: RankedFrames, jpegs: list[bytes]) -> bytes:
    levels = []
    for tapestry, jpeg in zip(ranked.tapestries, jpegs, strict=True):
        cells = tapestry.frame_map[MAP_STEP // 2 :: MAP_STEP, MAP_STEP // 2 :: MAP_STEP]
        size = dict(zip(("height", "width"), tapestry.frame_map.shape, strict=True))
        encoded = base64.b64encode(cells.astype("<u2").tobytes()).decode()
        levels.append({"picture": data_url(jpeg), "cells": encoded, "columns": cells.shape[1], **size})
    keyframes = [{"time_s": time_s, "label": clock(time_s)} for time_s in ranked.times_s]
    source = relative_url(video, folder / "summary.html")
    html = render(
        "reports/templates/summary.html", name=video.name, source=source, levels=levels, keyframes=keyframes
    )
    return html.encode(errors="replace")


def _contact_sheet(ranked: RankedFrames) -> bytes:
    pictures = [fit_within(picture, SHEET_SIDE) for picture in ranked.pictures]
    width, height = max(pictures[0].shape[1], 120) + GAP, pictures[0].shape[0] + CAPTION_HEIGHT + GAP
    columns, font = min(len(pictures), SHEET_COLUMNS), ImageFont.load_default(14)
    sheet = Image.new("RGB", (columns * width + GAP, ceil(len(pictures) / columns) * height + GAP), "white")
    for number, picture in enumerate(pictures):
        left, top = GAP + number % columns * width, GAP + number // columns * height
        sheet.paste(Image.fromarray(picture), (left, top))
        caption = f"{clock(ranked.times_s[number])}   rank {ranked.ranks[number]}"
        ImageDraw.Draw(sheet).text((left, top + len(picture) + 2), caption, "black", font)
    return to_jpeg(np.asarray(sheet), 90)


def _heat_map(ranked: RankedFrames) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 6.5), layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.imshow(ranked.distances, cmap="magma_r", vmin=0, vmax=1), label="cosine distance")
    ticks = range(0, len(ranked.frames), ceil(len(ranked.frames) / 32))
    labels = [clock(ranked.times_s[tick]) for tick in ticks]
    axes.set_xticks(ticks, labels, rotation=90, fontsize=8)
    axes.set_yticks(ticks, labels, fontsize=8)
    axes.set_title("Distance between keyframes")
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=100)
    return buffer.getvalue()
