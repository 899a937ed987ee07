"""Sizes past which input is refused. docs/limits.md states them for users."""

LABEL_FILE_BYTES = 256 * 2**20
TABLE_LINES = 2_000_000  # of a file whose lines are all held at once
ARRAY_FILE_BYTES = 2 * 2**30
SHOTS_PER_FILM = 30_000
PICTURE_PIXELS = 8192 * 8192
DURATION_S = 24 * 3600
KERNEL_KEYFRAMES = 15_000
KEYFRAMES = 500
CACHE_GB = 20  # unless SHOTLAB_CACHE_GB says otherwise; older entries make room
