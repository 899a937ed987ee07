"""What copying does to pictures: seeded edits, each applied alike to all the frames of a clip."""

import io
import string
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from ..video.borders import Frames

Edit = Callable[[Image.Image], Image.Image]


def edit_clip(frames: Frames, random: Generator) -> Frames:
    """Frames of the same size, after a few of the edits in `EDITS`."""
    edits = [make(random) for make, chance in EDITS if random.random() < chance]
    edited = []
    for frame in frames:
        image = Image.fromarray(frame)
        for edit in edits:
            image = edit(image)
        edited.append(np.asarray(image))
    return np.stack(edited)


def random_colour(random: Generator) -> tuple[int, ...]:
    """A random RGB colour, often a pure one, as in graphics."""
    colour = random.integers(2, size=3) * 255 if random.random() < 0.6 else random.integers(256, size=3)
    return tuple(colour.tolist())


def random_words(random: Generator) -> str:
    is_upper = random.random() < 0.5
    letters = list(string.ascii_uppercase + "    0123" if is_upper else string.ascii_lowercase + "    ")
    return "".join(random.choice(letters, random.integers(5, 24)))


def _crop(random: Generator) -> Edit:
    size = (random.uniform(0.65, 1) * random.uniform(0.85, 1.1, 2)).clip(max=1)
    corner = random.random(2) * (1 - size)
    box = np.concatenate([corner, corner + size])
    bilinear = Image.Resampling.BILINEAR
    return lambda image: image.resize(image.size, bilinear, tuple(box * np.tile(image.size, 2)))


def _tilt(random: Generator) -> Edit:
    angle = random.uniform(-15, 15)
    return lambda image: image.rotate(angle, Image.Resampling.BILINEAR)


def _keystone(random: Generator) -> Edit:
    """The keystone and the surround of a screen filmed at an angle."""
    square = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])
    corners = square + (2 * square - 1) * random.uniform(-0.05, 0.15, (4, 2))
    room = (int(random.integers(70)),) * 3
    return lambda image: image.transform(
        image.size,
        Image.Transform.QUAD,
        (corners * image.size).ravel().tolist(),
        Image.Resampling.BILINEAR,
        fillcolor=room,
    )


def _recolour(random: Generator) -> Edit:
    levels = np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.3))
    levels = (levels - 0.5) * np.exp(random.normal(0, 0.25)) + 0.5 + random.normal(0, 0.08)
    table = (255 * levels * np.exp(random.normal(0, 0.1, (3, 1)))).clip(0, 255).astype(int).ravel().tolist()
    saturation = random.uniform(0.4, 1.8)
    return lambda image: ImageEnhance.Color(image).enhance(saturation).point(table)


def _shift_hue(random: Generator) -> Edit:
    table = [*np.roll(np.arange(256), random.integers(-50, 50)).tolist(), *range(256), *range(256)]
    return lambda image: image.convert("HSV").point(table).convert("RGB")


def _overlay(random: Generator) -> Edit:
    words, ink, paper, logo = random_words(random), *(random_colour(random) for _ in range(3))
    top = float(random.choice([0.03, 0.7, 0.8]))
    tall, left = random.uniform(0.08, 0.18), random.uniform(0, 0.3)
    logo_corner = random.choice([0.04, 0.8], 2)
    with_band = random.random() < 0.4
    with_logo = random.random() < 0.7

    def apply(image: Image.Image) -> Image.Image:
        draw, (width, height) = ImageDraw.Draw(image), image.size
        if with_band:
            draw.rectangle((0, top * height, width, (top + 1.2 * tall) * height), paper)
        draw.text((left * width, top * height), words, ink, ImageFont.load_default(max(tall * height, 4)))
        if with_logo:
            logo_box = np.concatenate([logo_corner, logo_corner + tall]) * np.tile(image.size, 2)
            draw.rounded_rectangle(logo_box.tolist(), 2, logo)
        return image

    return apply


def _soften(random: Generator) -> Edit:
    radius = random.uniform(0.3, 1.5)
    return lambda image: image.filter(ImageFilter.GaussianBlur(radius))


def _noise(random: Generator) -> Edit:
    spread = random.uniform(2, 14)

    def apply(image: Image.Image) -> Image.Image:
        pixels = np.asarray(image)
        noisy = pixels + spread * random.standard_normal(pixels.shape, np.float32)
        return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))

    return apply


def _compress(random: Generator) -> Edit:
    quality = int(random.integers(15, 70))

    def apply(image: Image.Image) -> Image.Image:
        image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
        return Image.open(buffer)

    return apply


EDITS: list[tuple[Callable[[Generator], Edit], float]] = [
    (lambda _: ImageOps.mirror, 0.5),
    (_crop, 0.5),
    (_tilt, 0.15),
    (_keystone, 0.12),
    (_recolour, 0.45),
    (_shift_hue, 0.1),
    (lambda _: lambda image: image.convert("L").convert("RGB"), 0.2),
    (_overlay, 0.25),
    (_soften, 0.4),
    (_noise, 0.2),
    (_compress, 0.3),
]
