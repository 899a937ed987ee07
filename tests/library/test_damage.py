"""A damaged page of the database is seen, said and mended."""

import os
import random
import shutil

import pytest

from shotlab import ShotlabError, find_copies, index_videos, library_status
from shotlab.library.decisions import Subject
from shotlab.library.opening import open_library
from tests.support.libraries import clip, save

PAGE = 4096


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    save(folder / "videos", a=clip(1, 2), a2=clip(1, 2)[:, :, ::-1])
    index_videos(folder / "videos", folder / "library")
    with open_library(folder / "library") as store:
        store.decisions().save(Subject.pair(*(file.digest for file in store.files.all()[:2])), True, {})
    return folder / "videos", folder / "library", outcome(folder / "library")


def outcome(library):
    return [(match.a, match.b, match.kind, match.segments) for match in find_copies(library).matches]


def overwrite(library, offset, content):
    with (library / "library.sqlite").open("r+b") as file:
        file.seek(offset)
        file.write(content)


def pages_of(library):
    """All but the first, and most of the whitening's."""
    with open_library(library) as store:
        content = (library / "library.sqlite").read_bytes()
        whitening = store.settings.get("whitening")
    pages = range(1, len(content) // PAGE)
    alike = [n for n in pages if content[n * PAGE + 4 : (n + 1) * PAGE] in whitening]
    return sorted(set(pages) - set(alike[1:]))


@pytest.mark.parametrize("harm", ["zeroed", "garbled"])
def test_no_damaged_page_changes_a_result_unseen(whole, tmp_path, capsys, harm):
    videos, original, expected = whole
    seen = decisions = 0
    for page in (pages := pages_of(original)):
        library = shutil.copytree(original, tmp_path / str(page))
        content = bytes(PAGE) if harm == "zeroed" else random.Random(page).randbytes(600)
        overwrite(library, (page + 1) * PAGE - len(content), content)
        try:
            assert outcome(library) == expected, page
        except ShotlabError as error:
            assert "is damaged" in str(error), page
            seen += 1
            index_videos(videos, library)
            assert "was damaged" in capsys.readouterr().err, page
            assert outcome(library) == expected, page
        decisions += library_status(library).decisions
    assert seen > len(pages) / 2
    assert decisions >= len(pages) - 1  # all but when their own page is hit


def test_a_file_that_was_cut_short_is_mended_and_kept(whole, tmp_path):
    videos, original, expected = whole
    database = shutil.copytree(original, tmp_path / "library") / "library.sqlite"
    os.truncate(database, database.stat().st_size - 3 * PAGE)
    damaged = database.read_bytes()
    index_videos(videos, database.parent)
    assert (outcome(database.parent), library_status(database.parent).decisions) == (expected, 1)
    assert next(database.parent.glob("damaged-*")).read_bytes() == damaged


def test_damage_to_what_a_search_saw_costs_no_features(whole, tmp_path):
    library = shutil.copytree(whole[1], tmp_path / "library")
    with open_library(library) as store, store.database as database:
        database.execute("INSERT INTO looks VALUES (1, 'a model', 0, x'0102')")
    (empty := tmp_path / "empty").mkdir()
    report = index_videos(empty, library)
    assert (report.unchanged, outcome(library)) == (0, whole[2])
    assert list(library.glob("damaged-*"))


def test_a_damaged_video_whose_drive_is_away_is_named_until_it_is_back(whole, tmp_path, capsys):
    videos, library = shutil.copytree(whole[0], tmp_path / "videos"), tmp_path / "library"
    index_videos(videos, library)
    with open_library(library) as store:
        some = store.videos.features(store.files.all()[0].video).codes.tobytes()[-200:-100]
    # A page that SQLite has split may still hold an unused copy.
    overwrite(library, 0, (library / "library.sqlite").read_bytes().replace(some, bytes(100)))
    videos.rename(tmp_path / "away")
    (other := tmp_path / "other").mkdir()
    index_videos(other, library)
    assert outcome(library) == []
    assert capsys.readouterr().err.count("a.mp4, lost their features") == 2
    (tmp_path / "away").rename(videos)
    index_videos(other, library)
    assert len(outcome(library)) == 1
