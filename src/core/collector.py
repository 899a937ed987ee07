"""Python's garbage collector, for a process that is shotlab's own. The API leaves it as it is."""

import gc

ROUNDS_PER_FULL_ONE = 1000  # Python's own is 10


def spare_full_collections() -> None:
    """Make full collections rare. They walk all that torch's imports made, and would take over a quarter of a start."""
    gc.set_threshold(*gc.get_threshold()[:2], ROUNDS_PER_FULL_ONE)
