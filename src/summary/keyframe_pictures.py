"""Pictures of a summary's keyframes: a contact sheet, and a heat map of their distances."""

import io
from math import ceil

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.pages import clock
from ..core.vectors import Floats
from ..video.pictures import fit_within, to_jpeg
from .rank_and_weave import RankedFrames

SHEET_COLUMNS, SHEET_SIDE, CAPTION_HEIGHT, GAP = 6, 256, 22, 6
MAP_SIDE, MAP_MARGIN, MOST_LABELS = 720, 64, 14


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
    """The keyframes' distances as a PNG, by Pillow: importing Matplotlib would add a twentieth to the run time."""
    image = Image.new("RGB", (MAP_SIDE + 2 * MAP_MARGIN, MAP_SIDE + 2 * MAP_MARGIN), "white")
    draw, font, count = ImageDraw.Draw(image), ImageFont.load_default(12), len(ranked.frames)
    image.paste(_coloured(ranked.distances, MAP_SIDE, MAP_SIDE), (MAP_MARGIN, MAP_MARGIN))
    title_at = image.width / 2, MAP_MARGIN / 3
    draw.text(title_at, "Cosine distance between keyframes", "black", ImageFont.load_default(16), "mm")
    for keyframe in range(0, count, ceil(count / MOST_LABELS)):
        middle, label = MAP_MARGIN + (keyframe + 0.5) * MAP_SIDE / count, clock(ranked.times_s[keyframe])
        draw.text((MAP_MARGIN - GAP, middle), label, "black", font, "rm")
        draw.text((middle, MAP_MARGIN - GAP), label, "black", font, "mb")
    scale_top = MAP_MARGIN + MAP_SIDE + 2 * GAP
    image.paste(_coloured(np.linspace(0, 1, MAP_SIDE)[None], MAP_SIDE, 2 * GAP), (MAP_MARGIN, scale_top))
    for distance in (0, 0.25, 0.5, 0.75, 1):
        label_at = MAP_MARGIN + distance * MAP_SIDE, scale_top + 3 * GAP
        draw.text(label_at, f"{distance:g}", "black", font, "mt")
    image.save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def _coloured(distances: Floats, width: int, height: int) -> Image.Image:
    """Distances as a colour image of this size, in which alike is bright."""
    colours = cv2.applyColorMap((255 * (1 - distances.clip(0, 1))).astype(np.uint8), cv2.COLORMAP_MAGMA)
    return Image.fromarray(colours[..., ::-1]).resize((width, height), Image.Resampling.NEAREST)
