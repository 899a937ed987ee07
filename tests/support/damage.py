"""Damage to files."""

import os


def spoil(path):
    """Change bytes in the middle, where neither a header nor the size shows it."""
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"\x7f" * 16)


def rot(path):
    """Flip one bit of a file, and leave its size and its time of change."""
    status, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
