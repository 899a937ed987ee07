"""Damage to files."""


def spoil(path):
    """Change bytes in the middle, where neither a header nor the size shows it."""
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(b"\x7f" * 16)
