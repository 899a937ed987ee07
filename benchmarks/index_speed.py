"""Indexing the copies set, as a whole process on a cold cache, beside hashing it with vPDQ."""

import sys
import tempfile

from benchmarks.measure import SHOTLAB, cold, measure, real_data

HASH = "import sys, vpdq\nfor path in sys.argv[1:]: vpdq.computeHash(path)"

if __name__ == "__main__":
    videos = real_data() / "copies/core_dataset"
    peer = min(measure(sys.executable, "-c", HASH, *videos.glob("*/*")).seconds for _ in range(2))
    with tempfile.TemporaryDirectory() as library:
        first, again = (cold(SHOTLAB, "index", videos, "--library", library) for _ in range(2))
    print(
        f"vpdq: {peer:.1f} s; index: {first.seconds:.1f} s, {first.private_mb:.0f} MB; again: {again.seconds:.1f} s"
    )
    print(f"index / vpdq: {first.seconds / peer:.2f}")
