"""Many copies of one clip, and many videos with one intro."""

import json
from itertools import combinations

import numpy as np
import pytest

from shotlab import find_copies, index_videos
from shotlab.copies.verify import checker, verifier
from shotlab.library.decisions import Subject
from shotlab.library.opening import open_library
from tests.support.libraries import clip, save, spans

COUNT = 24


@pytest.fixture
def checks(monkeypatch):
    made, check_frames = [], checker.check_frames
    monkeypatch.setattr(checker, "check_frames", lambda *sides: made.append(1) or check_frames(*sides))
    return made


def test_copies_of_one_clip_take_a_check_each(tmp_path, checks, shotlab):
    source = clip(40, 3) // 2
    index_videos(
        save(tmp_path / "videos", **{f"v{n:02}": source + n for n in range(COUNT)}),
        library := tmp_path / "library",
    )
    every, few = find_copies(library), find_copies(library, every_pair=False)
    assert (len(checks), len(few.matches), few.abridged) == (COUNT - 1, COUNT - 1, True)
    assert {(match.a, match.b) for match in every.matches} == set(combinations(every.groups[0], 2))
    assert (len(every.groups[0]), few.groups, {match.kind for match in every.matches}) == (
        COUNT,
        every.groups,
        {"duplicate"},
    )
    assert shotlab("copies", "--library", library).count(" duplicate ") == COUNT - 1
    assert len(json.loads(shotlab("copies", "--library", library, "--json"))["matches"]) == len(every.matches)

    rejected = next(match for match in every.matches if match.via)
    with open_library(library) as store:
        digests = [file.digest for file in store.files.all() if file.path in (rejected.a, rejected.b)]
        store.decisions().save(Subject.pair(*digests), False, {})
    (group,) = find_copies(library).groups
    assert (len(group), {rejected.a, rejected.b} <= set(group)) == (COUNT - 1, False)


def test_a_duplicate_is_found_among_videos_with_one_intro(tmp_path, checks):
    videos = {f"v{n:02}": np.concatenate([clip(41, 4), clip(100 + n, 2)]) for n in range(COUNT)}
    index_videos(save(tmp_path / "videos", **videos, w=videos["v07"] // 2), tmp_path / "library")
    copies = find_copies(tmp_path / "library")
    assert len(checks) < 2 * COUNT
    assert len(copies.matches) == (COUNT + 1) * COUNT // 2
    assert [[path.stem for path in group] for group in copies.groups] == [["v07", "w"]]
    for match in copies.matches:
        assert match.kind == "duplicate" or spans(match) == pytest.approx(np.array([[0, 4, 0, 4]]), abs=0.5)


def test_processes_find_what_threads_do(tmp_path, monkeypatch, checks):
    videos = {f"v{n}": clip(42 + n // 3, 3) // 2 + n for n in range(6)}
    paths, found = save(tmp_path / "videos", **videos), []
    for name, pairs in (("processes", 1), ("threads", 100)):
        monkeypatch.setattr(verifier, "PAIRS_WORTH_A_PROCESS", pairs)
        monkeypatch.setattr(verifier, "THREADS", 2)
        index_videos(paths, tmp_path / name)
        assert not checks
        found.append(find_copies(tmp_path / name))
    assert found[0] == found[1]
    assert (len(found[0].groups), len(checks)) == (2, 4)
