"""Writing a video with PyAV alone, so that tests of the reader do not rest on our writer."""

from fractions import Fraction

import av
import numpy as np


def encode(path, pictures, codec="libx264", rate=24, times_s=None, sound=None, prepare=None, **container):
    with av.open(f"file:{path}", "w", options=container) as output:
        stream = output.add_stream(codec, rate)
        context = stream.codec_context
        context.height, context.width = pictures[0].shape[:2]
        context.pix_fmt = {"gif": "rgb8", "mjpeg": "yuvj420p"}.get(codec, "yuv420p")
        context.bit_rate = 1_000_000
        if codec == "libx264":  # or the same pictures give another file from run to run
            context.options["x264-params"] = "cpu-independent=1"
        if times_s is not None:
            context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        if sound is not None:
            track = output.add_stream("aac", 16_000, layout="mono")
            frame = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "fltp", "mono")
            frame.sample_rate, frame.pts = 16_000, 0
            output.mux(track.encode(frame) + track.encode(None))
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.pts = index if times_s is None else round(times_s[index] * 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return path
