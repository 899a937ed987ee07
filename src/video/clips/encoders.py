"""Encoders that are set up like the tracks of the source."""

from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.codec.context import Flags
from av.video.frame import PictureType
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from ..filters import BT709, HDR_TRANSFERS
from ..frames import Frame
from ..writer import DEFAULT_OPTIONS, TimedEncoder
from .files import take_tags

PROGRESSIVE, TOP_FIRST = 1, 2  # FFmpeg's field orders
X265_OPTIONS = {"crf": "20", "preset": "veryfast"}
AAC_LAYOUTS = {"mono", "stereo", "3.0", "4.0", "5.0", "5.1", "7.1"}
AAC_BITS_PER_CHANNEL = 96_000  # a second


class PictureEncoder(TimedEncoder):
    """Encodes frames as H.264, or as HEVC where players expect it: for HDR, deep HEVC, and more than 10 bits."""

    def __init__(
        self, container: av.container.OutputContainer, source: Any, first: Frame, fps: float
    ) -> None:
        raw, bits = first.raw, _bit_depth(first.raw.format)
        was_hevc = source.codec_context.codec.canonical_name == "hevc"
        suits_hevc = bits > 8 and (was_hevc or raw.color_trc in HDR_TRANSFERS) and not raw.interlaced_frame
        if bits > 10 or suits_hevc:
            settings = ":".join(["log-level=error", *_light_levels(raw)])
            super().__init__(container, "libx265", fps, X265_OPTIONS | {"x265-params": settings})
            self.codec.codec_tag = "hvc1" if container.format.name == "mp4" else self.codec.codec_tag
        else:
            super().__init__(container, "libx264", fps, DEFAULT_OPTIONS)
        self.scaler, self.from_rgb = VideoReformatter(), raw.format.is_rgb or raw.format.has_palette
        self.codec.width, self.codec.height = (side + side % 2 for side in (raw.width, raw.height))
        self.codec.pix_fmt = _pixel_format(raw.format, self.from_rgb)
        self.codec.sample_aspect_ratio = source.sample_aspect_ratio or Fraction(0)
        self.codec.color_trc, self.codec.color_primaries = raw.color_trc, raw.color_primaries
        self.codec.colorspace = BT709 if self.from_rgb else raw.colorspace
        self.codec.color_range = ColorRange.MPEG if self.from_rgb else raw.color_range
        self.codec.field_order = PROGRESSIVE
        if raw.interlaced_frame:
            self.codec.flags |= Flags.interlaced_dct | Flags.interlaced_me
            stated = source.codec_context.field_order
            self.codec.field_order = stated if stated > PROGRESSIVE else TOP_FIRST
        self.stream.set_display_matrix(first.display.matrix)
        take_tags(self.stream, source)

    def add(self, raw: av.VideoFrame, start_s: float, end_s: float) -> None:
        frame = self.scaler.reformat(
            raw,
            self.codec.width,
            self.codec.height,
            self.codec.pix_fmt,
            dst_colorspace=Colorspace.ITU709 if self.from_rgb else None,
            src_color_range=raw.color_range,
            dst_color_range=self.codec.color_range,
        )
        frame.pict_type = PictureType.NONE  # or the encoder would follow the source's choices
        self.add_frame(frame, start_s, end_s)


def _bit_depth(pixels: av.VideoFormat) -> int:
    bits = pixels.components[0].bits
    return 8 if bits <= 8 else 10 if bits <= 10 else 12


def _pixel_format(pixels: av.VideoFormat, from_rgb: bool) -> str:
    """The nearest pixel format that the encoders have. RGB and grey become 4:2:0, which every player shows."""
    has_all_rows = len(pixels.components) >= 3 and pixels.chroma_height(2) == 2 and not from_rgb
    sampling = "420" if not has_all_rows else "444" if pixels.chroma_width(2) == 2 else "422"
    bits = _bit_depth(pixels)
    return f"yuv{sampling}p" if bits == 8 else f"yuv{sampling}p{bits}le"


def _light_levels(raw: av.VideoFrame) -> list[str]:
    """HDR10's mastering display and content light level, as x265's settings."""
    settings = []
    if display := raw.side_data.get("MASTERING_DISPLAY_METADATA"):
        ratios = np.frombuffer(bytes(display), np.int32)[:20].reshape(10, 2)
        values = ratios[:, 0] / np.maximum(ratios[:, 1], 1)
        chromaticities = (values[:8] * 50_000).round().astype(int).reshape(4, 2)
        red, green, blue, white = (f"({x},{y})" for x, y in chromaticities)
        least, most = (values[8:] * 10_000).round().astype(int)
        settings.append(f"master-display=G{green}B{blue}R{red}WP{white}L({most},{least})")
    if light := raw.side_data.get("CONTENT_LIGHT_LEVEL"):
        brightest_pixel, brightest_frame = np.frombuffer(bytes(light), np.uint32)[:2]
        settings.append(f"max-cll={brightest_pixel},{brightest_frame}")
    return settings


class SoundEncoder:
    """Encodes AAC at the source's rate and layout. Lossless sound, and sound that AAC cannot hold, becomes PCM."""

    def __init__(self, container: av.container.OutputContainer, source: Any) -> None:
        self.container, self.samples = container, 0
        context = source.codec_context
        layout = layout_of(context)
        fits_aac = layout in AAC_LAYOUTS and context.sample_rate in (av.Codec("aac", "w").audio_rates or ())
        is_lossless = context.codec.lossless and not context.codec.lossy
        if fits_aac and not is_lossless:
            self.stream: Any = container.add_stream("aac", context.sample_rate, layout=layout)
            self.stream.codec_context.bit_rate = AAC_BITS_PER_CHANNEL * context.channels
        else:
            name = "pcm_s16le" if context.format.bits <= 16 else "pcm_s24le"
            self.stream = container.add_stream(name, context.sample_rate, layout=layout)
        take_tags(self.stream, source)

    def add(self, samples: np.ndarray[Any, Any]) -> None:
        """Encode the next samples, which come as (channels, samples)."""
        context = self.stream.codec_context
        frame = av.AudioFrame.from_ndarray(samples.T.reshape(1, -1).copy(), "flt", context.layout.name)
        frame.sample_rate, frame.pts = context.sample_rate, self.samples
        frame.time_base = Fraction(1, frame.sample_rate)
        self.samples += samples.shape[1]
        self.container.mux(self.stream.encode(frame))

    def flush(self) -> None:
        self.container.mux(self.stream.encode(None))


def layout_of(context: Any) -> str:
    """The name of a track's channel layout. One that only counts its channels gets the usual layout for that many."""
    name: str = context.layout.name.replace("(side)", "")
    is_only_counted = name == f"{context.channels} channels" and context.channels <= 8
    return av.AudioLayout(f"{context.channels}c").name if is_only_counted else name
