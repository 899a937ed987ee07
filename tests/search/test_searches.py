"""Searching by templates and by words, with the videos away."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

from references.real_sets import score_things
from shotlab import ShotlabError, find_templates, find_text, index_videos, list_templates, remove_template
from shotlab.features.batching import Runner
from shotlab.library.decisions import Subject
from shotlab.library.opening import open_library
from tests.support.libraries import clip, save, slide
from tests.support.videos import decode

A, B = clip(1), clip(2)


def write_template(folder, *pictures):
    folder.mkdir(parents=True)
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(folder / f"{number}.PNG")
    return folder


def review(library, hit, accepted, key=None):
    with open_library(library) as store:
        (digest,) = {file.digest for file in store.files.all() if file.path == hit.video}
        store.decisions().save(Subject(key or hit.query, digest, hit.start_s, hit.end_s), accepted, {})


def test_a_screenshot_finds_its_very_moments_then_their_kind_and_nothing_else(tmp_path):
    save(tmp_path / "videos", twice=np.concatenate([A[:16], slide(6), A[:16]]), alike=clip(6), never=slide(4))
    index_videos(tmp_path / "videos", tmp_path / "library")
    shutil.rmtree(tmp_path / "videos")
    hits = find_templates(tmp_path / "library", write_template(tmp_path / "thing", A[2], A[8], A[14])).hits
    assert [(hit.video.stem, hit.start_s, hit.end_s, hit.kind) for hit in hits] == [
        ("twice", 0, 2, "same picture"),
        ("twice", 8, 10, "same picture"),
        ("alike", 0, 6, "same kind"),
    ]


def test_a_logo_finds_its_appearances_at_any_place_and_size(tmp_path):
    logo = Image.new("RGB", (64, 32), "navy")
    ImageDraw.Draw(logo).text((5, 3), "TV 7", "yellow", font_size=24)

    def stamped(frames, left, top, width):
        frames = frames.copy()
        frames[:, top : top + width // 2, left : left + width] = logo.resize((width, width // 2))
        return frames

    parts = [stamped(A[:16], 190, 4, 28), B[:16], stamped(A[-16:], 20, 60, 90)]
    save(tmp_path / "videos", twice=np.concatenate(parts), never=clip(6, 2))
    index_videos(tmp_path / "videos", tmp_path / "library")
    shutil.rmtree(tmp_path / "videos")
    hits = find_templates(tmp_path / "library", write_template(tmp_path / "logo", np.array(logo))).hits
    found = sorted((hit.video.stem, hit.start_s, hit.end_s) for hit in hits if hit.kind == "same picture")
    assert found == [("twice", 0, 2), ("twice", 4, 6)]


def test_two_folders_of_one_name_are_two_templates(tmp_path, shotlab):
    index_videos(save(tmp_path, v=A[:16]), library := tmp_path / "library")
    mine, theirs = (
        write_template(tmp_path / "mine/fire", A[4]),
        write_template(tmp_path / "theirs/fire", B[4]),
    )
    review(library, find_templates(library, mine).hits[0], False)
    assert find_templates(library, mine).hits == []
    assert [(hit.query, hit.decision) for hit in find_templates(library, theirs, 0).hits] == [("fire", None)]
    moved = mine.parent.rename(tmp_path / "moved") / "fire"
    assert find_templates(library, moved).hits == []
    listed = json.loads(shotlab("templates", "--library", library, "--json"))["templates"]
    assert [tuple(each.values()) for each in listed] == [
        ("fire", str(moved), 1, 0, 1),
        ("fire (2)", str(theirs), 1, 0, 0),
    ]
    shotlab("templates", "--library", library, "--remove", "fire")
    assert [each.name for each in list_templates(library)] == ["fire (2)"]
    assert find_templates(library, moved).hits
    with pytest.raises(ShotlabError, match="has no template"):
        remove_template(library, "smoke")


def test_real_things_of_two_kinds(data, tmp_path):
    truth = [row for row in json.loads((data / "things/truth.json").read_text()) if row["template"] < "e"]
    index_videos([data / "things/videos" / row["video"] for row in truth], tmp_path / "library")
    for name in {row["template"] for row in truth}:
        shutil.copytree(data / "things/templates" / name, tmp_path / "templates" / name)
    assert score_things(truth, find_templates(tmp_path / "library", tmp_path / "templates").hits)["F1"] >= 0.8


@pytest.fixture(scope="module")
def real_clips(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    index_videos(
        [data / f"clips/{number}.mp4" for number in (140, 145, 155, 190, 195, 20)], folder / "library"
    )
    for name, number in (("guitar", 155), ("handwriting", 140)):
        frames = decode(data / f"clips/{number}.mp4")[1]
        write_template(folder / "templates" / name, *frames[len(frames) // 4 :: len(frames) // 2])
    return folder


def best_hits(folder, min_score):
    hits = find_templates(folder / "library", folder / "templates", min_score).hits
    return {(hit.query, int(hit.video.stem)): hit for hit in reversed(hits)}


KNOWN_FALSE_HIT = pytest.mark.xfail(reason="a hand before a white wall scores 0.503 as handwriting")


@pytest.mark.parametrize("min_score", [pytest.param(0.5, marks=KNOWN_FALSE_HIT), 0.51])
def test_real_clips_find_all_of_their_kind_and_nothing_else(real_clips, min_score):
    same_kind = {("guitar", 155), ("guitar", 190), *(("handwriting", number) for number in (140, 145, 195))}
    assert set(best_hits(real_clips, min_score)) == same_kind


def test_reviews_sharpen_a_template(real_clips, tmp_path):
    folder = shutil.copytree(real_clips, tmp_path / "copy")
    before = best_hits(folder, 0)
    review(folder / "library", before["handwriting", 145], True)
    review(folder / "library", before["guitar", 145], False)
    after = best_hits(folder, 0)
    assert after["handwriting", 195].score > before["handwriting", 195].score
    assert after["guitar", 195].score < before["guitar", 195].score


def test_text_finds_what_it_describes_with_the_drive_away(data, tmp_path, monkeypatch):
    topics = ["puppy_on_grass", "city_skyline_drone_slow", "store_aisle"]
    (drive := tmp_path / "drive").mkdir()
    for topic in topics:
        shutil.copy(min((data / "copies/core_dataset" / topic).iterdir()), drive / f"{topic}.mp4")
    index_videos(drive, tmp_path)
    shutil.rmtree(drive)
    phrases = {
        "a puppy": topics[:1],
        "a city skyline": topics[1:2],
        "a submarine": [],
        "كلب صغير": topics[:1],
    }
    for text, expected in phrases.items():
        assert list({hit.video.stem for hit in find_text(tmp_path, text).hits}) == expected
        monkeypatch.setenv("SHOTLAB_CACHE", str(tmp_path / "another cache"))
        monkeypatch.setattr(Runner, "run", pytest.fail)  # the library has kept what it saw
