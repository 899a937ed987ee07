import pytest

from shotlab import find_copies, index_videos
from tests.support.libraries import save


@pytest.fixture
def matches(tmp_path):
    """Index these frames, with any videos that `videos/` holds already, and give the matches by their names."""

    def run(**videos):
        save(tmp_path / "videos", **videos)
        run.report = index_videos(tmp_path / "videos", tmp_path / "library")
        run.copies = find_copies(tmp_path / "library")
        return {(match.a.stem, match.b.stem): match for match in run.copies.matches}

    return run
