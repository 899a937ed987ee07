"""Whether a file ends before its container says it should. FFmpeg reads such a file as a short one."""

import struct
from collections.abc import Callable
from typing import BinaryIO

Read = Callable[[int, int], bytes]


def is_truncated(file: BinaryIO, size: int, container: str) -> bool:
    """Check the byte counts that the container declares. Formats that declare none pass."""

    def read(position: int, count: int) -> bytes:
        file.seek(max(position, 0))
        return file.read(count).ljust(count, b"\0")

    check = CHECKS.get(container.split(",")[0])
    return check is not None and check(read, size)


def _mp4(read: Read, size: int) -> bool:
    position = 0
    while position + 8 <= size:
        length, kind, long_length = struct.unpack(">I4sQ", read(position, 16))
        length = long_length if length == 1 else length
        if length < 8:  # zero means "to the end of the file"
            return False
        position += length
        if position > size:
            return kind in (b"mdat", b"moov", b"moof")  # anything else is a trailer that some camera added
    return False


def _avi(read: Read, size: int) -> bool:
    position = 0
    while read(position, 4) == b"RIFF":
        length = int.from_bytes(read(position + 4, 4), "little")
        if length == 2**32 - 1:  # written to a pipe
            return False
        if position + 8 + length > size:
            return True
        position += 8 + length + length % 2
    return False


def _matroska(read: Read, size: int) -> bool:
    position = 0
    for _ in ("header", "segment"):
        width = 9 - read(position + 4, 1)[0].bit_length()
        unknown = (1 << 7 * width) - 1  # live recordings declare no size
        length = int.from_bytes(read(position + 4, width)) & unknown
        if length == unknown:
            return False
        position += 4 + width + length
    return position > size


def _asf(read: Read, size: int) -> bool:
    header = int.from_bytes(read(16, 8), "little")
    return header > size or header + int.from_bytes(read(header + 16, 8), "little") > size


def _ogg(read: Read, size: int) -> bool:
    tail = read(size - 2**16, min(size, 2**16))
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def _flv(read: Read, size: int) -> bool:
    last_tag = int.from_bytes(read(size - 4, 4))
    return int.from_bytes(read(size - 3 - last_tag, 3)) + 11 != last_tag


def _transport_stream(read: Read, size: int) -> bool:
    ends = ((188, 188), (188, 192), (204, 204))  # the last packet's start from the end, and the spacing
    return not any(all(read(size - last - n * step, 1) == b"G" for n in range(3)) for last, step in ends)


CHECKS: dict[str, Callable[[Read, int], bool]] = {
    "mov": _mp4,
    "asf": _asf,
    "avi": _avi,
    "matroska": _matroska,
    "ogg": _ogg,
    "flv": _flv,
    "mpegts": _transport_stream,
    "gif": lambda read, size: b"\0;" not in read(size - 64, 64),
}
