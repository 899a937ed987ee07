"""Small operations on RGB pictures."""

import io
import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ..core.errors import ShotlabError
from ..core.limits import PICTURE_PIXELS
from .frames import Picture

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")


def resize(picture: Picture, width: int, height: int, box: tuple[float, ...] = (0, 0, 1, 1)) -> Picture:
    """Scale the part inside `box`: left, top, right and bottom, as shares of the picture."""
    rows, columns = picture.shape[:2]
    part = box[0] * columns, box[1] * rows, box[2] * columns, box[3] * rows
    return np.array(
        Image.fromarray(np.ascontiguousarray(picture)).resize(
            (width, height), Image.Resampling.BILINEAR, part
        )
    )


def to_jpeg(picture: Picture, quality: int = 80) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(picture).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def colour_histogram(picture: Picture) -> NDArray[np.float32]:
    """(256,): the shares of 16 hues by 4 saturations by 4 values."""
    hue, saturation, value = np.asarray(Image.fromarray(picture).convert("HSV")).reshape(-1, 3).T
    bins = (hue & 0xF0) | (saturation >> 6 << 2) | (value >> 6)
    return (np.bincount(bins, minlength=256) / len(bins)).astype(np.float32)


def read_picture(path: Path, longest: int) -> Picture:
    """A picture file as a viewer shows it, on white if it is transparent, at most `longest` on a side."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=PICTURE_FORMATS) as image:
            if image.width * image.height > 2 * PICTURE_PIXELS:
                raise Image.DecompressionBombError
            image.draft(None, (longest, longest))
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I"):  # 16 bits, which `convert` would clip
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            layer = upright.convert("RGBA")
    except Image.DecompressionBombError:
        raise ShotlabError(f"{path}: has more pixels than the limit. Scale it down.") from None
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "not a whole picture"
        raise ShotlabError(f"{path}: {cause}. Replace it or remove it.") from None
    layer.thumbnail((longest, longest))
    return np.array(Image.alpha_composite(Image.new("RGBA", layer.size, "white"), layer).convert("RGB"))


def fit_within(picture: Picture, longest: int) -> Picture:
    """Scaled, up or down, so that its longer side is `longest`."""
    scale = longest / max(picture.shape[:2])
    return resize(picture, max(round(picture.shape[1] * scale), 1), max(round(picture.shape[0] * scale), 1))


LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)
