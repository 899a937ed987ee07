"""Generated pictures with roughly the statistics of photographs: shaded, textured shapes that overlap."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from ..video.frames import Picture
from .edits import random_words


def collage(random: Generator, width: int, height: int, with_words: bool = True) -> Picture:
    size = np.array([width, height])
    tones = random.uniform(60, 160) * np.exp(random.normal(0, random.uniform(0.3, 0.8), (8, 1)))
    saturation = random.uniform(0.03, 0.45)
    palette = tones * np.exp(saturation * (random.normal(size=(8, 3)) + random.normal(size=3)))
    canvas = _surface(random, palette, width, height)
    for layer in range(random.integers(2, 8)):
        mask = Image.new("L", (2 * width, 2 * height))
        _draw_shapes(random, ImageDraw.Draw(mask), 2 * size, layer < 2, with_words)
        mask = mask.reduce(2).filter(ImageFilter.GaussianBlur(float(random.choice([0, 0, 0.6, 2.5]))))
        if random.random() < 0.4:
            shadow = mask.filter(ImageFilter.GaussianBlur(3)).point(lambda level: level // 2)
            canvas.paste((0, 0, 0), tuple(random.integers(-4, 5, 2).tolist()), shadow)
        canvas.paste(_surface(random, palette, width, height), mask=mask)
    return np.asarray(canvas)


def _surface(random: Generator, palette: np.ndarray, width: int, height: int) -> Image.Image:
    """Two colours mixed by noise at several scales, often stretched into a grain."""
    field = np.zeros((height, width), np.float32)
    roughness = random.uniform(0.3, 1.1)
    stretch = np.exp(random.normal(0, 0.8))
    for octave in range(7):
        cells = (2 * 2**octave * np.array([stretch, 1 / stretch])).clip(2, 200).astype(int)
        coarse = Image.fromarray(random.standard_normal(cells, np.float32))
        noise = coarse.resize((width, height), Image.Resampling.BILINEAR)
        field += np.asarray(noise) * np.float32(roughness**octave)
    share = np.tanh(field / field.std() * np.exp(random.normal(-0.5, 0.8)))[..., None].astype(np.float32)
    one, other = random.choice(palette, 2).astype(np.float32)
    mixed = one * (1 + share / 4) + (other - one) * (1 + share) / 4
    return Image.fromarray(mixed.clip(0, 255).astype(np.uint8))


def _draw_shapes(
    random: Generator, draw: ImageDraw.ImageDraw, size: np.ndarray, large: bool, with_words: bool
) -> None:
    """Shapes of one kind, scattered or in rows, as buildings, leaves, windows and people come."""
    kind, count = random.integers(6), 1 + int(random.integers(3) if large else np.exp(random.uniform(0, 4)))
    extent = size.min() * np.exp(random.normal(0, 0.5, 2)) * (0.5 if large else 0.25) / np.sqrt(count)
    origin = random.random(2) * size
    spread = size * random.uniform(0.05, 0.5, 2)
    in_rows = random.random() < 0.3
    columns = int(random.integers(1, 10))
    for number in range(count):
        half = extent * (1 if in_rows else np.exp(random.normal(0, 0.4, 2)))
        cell = np.array(divmod(number, columns))[::-1]
        centre = origin + (2.8 * extent * (cell - 2) if in_rows else spread * random.normal(size=2))
        box = [*(centre - half), *(centre + half)]
        if kind == 0:
            draw.rectangle(box, 255)
        elif kind == 1:
            draw.ellipse(box, 255)
        elif kind == 2:
            draw.polygon((centre + 1.5 * half * random.normal(size=(4, 2))).ravel().tolist(), 255)
        elif kind == 3:
            angles = np.linspace(0, 2 * np.pi, 40)
            harmonics = [(n, random.normal(0, 0.3 / n), random.uniform(0, 7)) for n in range(2, 9)]
            radii = 1 + sum(amplitude * np.sin(n * angles + phase) for n, amplitude, phase in harmonics)
            outline = centre + half * (radii * np.stack([np.cos(angles), np.sin(angles)])).T
            draw.polygon(outline.ravel().tolist(), 255)
        elif kind == 4 or number > 2 or not with_words:
            start = origin if in_rows else centre + spread
            end = centre + 4 * half * random.normal(size=2)
            draw.line([*start, *end], 255, int(half.min() / 4) + 1)
        else:
            font = ImageFont.load_default(float(np.clip(half[1], 12, 70)))
            draw.text(tuple(centre), random_words(random), 255, font, "mm")
