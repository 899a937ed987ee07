"""Generated pictures with lines of writing on them, and the places of those lines."""

from functools import cache
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from ..video.frames import Picture
from ..video.pictures import from_jpeg, to_jpeg
from .collage import collage

FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")
LATIN_FONTS = ("DejaVu*-*.ttf", "DejaVuSans.ttf", "STIXGeneral*.ttf", "cm[brs][s1]*.ttf", "cmt?10.ttf")
LOWER, UPPER = "eeetttaaooiinnsshhrrdlcumwfgypbvk", "ETAOINSHRDLCUMWFGYPBVK"
LATIN = (LOWER, LOWER, LOWER + UPPER, UPPER, "0123456789:.")
OTHER_SCRIPTS = tuple("".join(map(chr, range(*span))) for span in ((0x430, 0x450), (0xFE90, 0xFEF4)))
SMALLEST, LARGEST = 9, 64  # a line's size, in pixels
# The chances of each variation.
DRAWN_CHARACTERS, OTHER_SCRIPT, OUTLINED, TILTED, FAINT, SOFT = 0.25, 0.1, 0.35, 0.15, 0.3, 0.5


def cluttered_ground(random: Generator, side: int) -> Picture:
    """A collage under clutter that is easily taken for writing: specks, twigs, ripples, rails and outlines."""
    picture = collage(random, side, side, with_words=False).copy()
    for _ in range(random.integers(5)):
        count, size = int(np.exp(random.uniform(2, 8))), np.exp(random.uniform(0.3, 3))
        spread = side * np.exp(random.uniform([-2.5, -4.5], -0.5))
        centres = side * random.random(2) + spread * random.normal(size=(count, 2))
        colour, variety = random.uniform(0, 255) + random.normal(0, 30, 3), random.uniform(0, 60)
        angle, turning = random.choice([0, 90, random.uniform(0, 180)]), int(random.choice([0, 15, 90]))
        thinness, thickness = np.exp(random.uniform(-3, 0)), int(random.choice([-1, -1, 1, 2]))
        if random.random() < 0.2:  # a row of like things
            step = np.array([size * random.uniform(0.6, 3), random.normal(0, 0.5)])
            centres, turning = centres[0] + step * np.arange(min(count, 40))[:, None], 0
        for centre in centres[: int(30_000 / size**2)]:
            length = size * np.exp(random.normal(0, 0.5 if turning else 0.1))
            shape = centre.tolist(), (length, length * thinness + 0.5), angle + random.normal(0, turning)
            cv2.ellipse(picture, shape, (colour + random.normal(0, variety)).tolist(), thickness, cv2.LINE_AA)
    return picture


def captioned(random: Generator, ground: Picture) -> tuple[Picture, NDArray[np.uint8]]:
    """The ground with up to two blocks of writing, as a video would show it, and a mask of their lines."""
    picture, lines = Image.fromarray(ground), Image.new("L", ground.shape[1::-1])
    for _ in range(random.choice([0, 0, 1, 1, 2])):
        _write_block(random, picture, lines)
    if random.random() < SOFT:
        picture = picture.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 1.1)))
    return from_jpeg(to_jpeg(np.asarray(picture), int(random.integers(30, 95)))), np.asarray(lines)


def _write_block(random: Generator, picture: Image.Image, lines: Image.Image) -> None:
    size = int(SMALLEST * (LARGEST / SMALLEST) ** random.random() ** 1.6)
    ink, boxes = Image.new("L", picture.size), Image.new("L", picture.size)
    left, top = (random.uniform(-0.2, [0.7, 0.95]) * picture.size).tolist()
    for _ in range(random.choice([1, 1, 1, 2, 2, 5])):
        write = _draw_characters if random.random() < DRAWN_CHARACTERS else _write_words
        ImageDraw.Draw(boxes).rectangle(write(random, ImageDraw.Draw(ink), left, top, size), 255)
        top += size * random.uniform(1.15, 1.8)
    if random.random() < TILTED:
        angle = random.normal(0, 6)
        ink, boxes = (each.rotate(angle, Image.Resampling.BILINEAR) for each in (ink, boxes))
    if not boxes.getbbox():
        return
    ground = np.asarray(picture)[np.asarray(boxes) > 0].mean()
    is_light = ground < random.uniform(110, 215)
    colour = (random.uniform(200, 280) if is_light else random.uniform(-20, 50)) + random.normal(0, 25, 3)
    if random.random() < OUTLINED:
        outline = ink.filter(ImageFilter.MaxFilter(3 + 2 * (size // 25)))
        picture.paste((20,) * 3 if is_light else (240,) * 3, mask=outline)
    opacity = random.uniform(0.45, 0.9) if random.random() < FAINT else 1
    fill = tuple(colour.clip(0, 255).astype(int).tolist())
    picture.paste(fill, mask=ink.point(lambda level: level * opacity))
    lines.paste(255, mask=boxes)


@cache
def _latin_fonts() -> list[Path]:
    return sorted(path for pattern in LATIN_FONTS for path in FONTS.glob(pattern))


def _write_words(
    random: Generator, draw: ImageDraw.ImageDraw, left: float, top: float, size: int
) -> list[float]:
    is_latin = random.random() >= OTHER_SCRIPT
    path = _latin_fonts()[random.integers(len(_latin_fonts()))] if is_latin else FONTS / "DejaVuSans.ttf"
    font, letters = ImageFont.truetype(path, size), list(random.choice(LATIN if is_latin else OTHER_SCRIPTS))
    lengths = random.integers(2, 9, random.integers(1, 8))
    words = ["".join(random.choice(letters, length)) for length in lengths]
    text = " ".join(words) + random.choice(letters)
    draw.text((left, top), text, 255, font)
    return list(draw.textbbox((left, top), text, font))


def _draw_characters(
    random: Generator, draw: ImageDraw.ImageDraw, left: float, top: float, size: int
) -> list[float]:
    """Square tangles of strokes, which stand in for Chinese, Japanese and Korean."""
    size, count = max(size, 13), int(random.integers(3, 14))
    width, pitch = max(round(size * random.uniform(0.05, 0.12)), 1), size * random.uniform(1.05, 1.25)
    for place in range(count):
        for _ in range(random.integers(4, 10)):
            ends = np.array([random.uniform(0, 0.45, 2), random.uniform(0.55, 1, 2)])
            if (axis := random.integers(3)) < 2:  # level or upright
                ends[:, axis] = random.integers(6) / 5
            elif random.random() < 0.5:
                ends[:, 0] = ends[::-1, 0].copy()
            draw.line((ends * size + (left + place * pitch, top)).ravel().tolist(), 255, width)
    return [left, top, left + (count - 1) * pitch + size, top + size]
