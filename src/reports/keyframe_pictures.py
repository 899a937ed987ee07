"""Pictures of a summary's keyframes: a contact sheet, and a heat map of their distances."""

import io
from math import ceil

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.pages import clock
from ..summary.rank_and_weave import RankedFrames
from ..video.pictures import fit_within, to_jpeg

SHEET_COLUMNS, SHEET_SIDE, CAPTION_HEIGHT, GAP = 6, 256, 22, 6


def draw_contact_sheet(ranked: RankedFrames) -> bytes:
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


def draw_heat_map(ranked: RankedFrames) -> bytes:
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
