"""Drives that come and go, which copy to keep, and checking new files."""

import csv
import hashlib
import importlib.metadata
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from shotlab import (
    ShotlabError,
    check_videos,
    detect_shots,
    find_copies,
    index_videos,
    list_videos,
    remove_videos,
)
from shotlab.copies.keep import choose_keep
from shotlab.core.files import write_bytes
from shotlab.library.comparisons import UNFRAMED
from shotlab.library.files import FileFacts
from shotlab.video.folders import find_videos
from tests.support.libraries import clip, save, scaled


def names(library):
    return [(file.path.name, file.is_unchanged()) for file in list_videos(library)]


def test_an_unplugged_drive_stays_and_matches(tmp_path, shotlab):
    (away,), library = save(drive := tmp_path / "drive", a=clip(1)), tmp_path / "library"
    index_videos([drive, *save(tmp_path / "home", small=scaled(clip(1), 112, 64))], library)
    assert find_copies(library).keep == [away]
    drive.rename(tmp_path / "shelf")
    drive.mkdir()
    report = index_videos(drive, library)
    assert (report.offline, report.removed) == (1, 0)
    copies = find_copies(library)
    assert [file.offline for file in copies.files] == [True, False]
    assert copies.keep[0].name == "small.mp4"
    assert copies.keep_reasons == ["it is not offline; but another has a higher resolution"]

    backup = shutil.copytree(tmp_path / "shelf", tmp_path / "backup")  # with the same time of change
    assert index_videos(backup, library).moved == 0
    assert json.loads(shotlab("status", "--library", library, "--json"))["offline"] == 1
    assert "holds nothing there" in shotlab("remove", tmp_path / "typo", "--library", library, refused=True)
    assert remove_videos([drive, backup], library) == [backup / "a.mp4", away]
    assert (names(library), (backup / "a.mp4").exists()) == ([("small.mp4", True)], True)


def test_two_cards_with_the_same_names_take_turns_at_one_path(tmp_path):
    reader, library = tmp_path / "card", tmp_path / "library"
    cards = [save(tmp_path / str(seed), MVI_0001=clip(seed, 3))[0].parent for seed in (1, 2)]
    save(cards[0], MVI_0002=clip(3, 3))  # on its return, this one is as it was
    for card, new in zip([*cards, *cards], [2, 1, 0, 0], strict=True):
        card.rename(reader)
        assert index_videos(reader, library).indexed == new
        reader.rename(card)
    assert [name.partition(",")[0] for name, _ in names(library)[:2]] == [
        "MVI_0001.mp4",
        "MVI_0001.mp4 (earlier",
    ]
    known = [(video.matches[0].identical, video.reason) for video in check_videos(cards, library).videos]
    assert known == [(True, "is offline")] * 3
    assert len(remove_videos(reader / "MVI_0001.mp4", library)) == 2


def test_a_users_own_folder_is_no_waste_bin(tmp_path):
    for folder in ("RECYCLER", "Recycled", "recycler tour"):
        write_bytes(tmp_path / folder / "a.mp4", b"")
    assert [path.parent.name for path in find_videos([tmp_path])] == ["Recycled", "recycler tour"]


def test_bins_are_passed_over_and_an_unreadable_folder_is_named(tmp_path, monkeypatch):
    (video,), library = save(root := tmp_path / "nas", a=clip(1, 2)), tmp_path / "library"
    for folder in ("$Recycle.Bin/S-1", "#recycle", "@eaDir/a.mp4", "locked"):
        (root / folder).mkdir(parents=True)
        shutil.copy(video, root / folder)
    assert index_videos(root / "#recycle", library).indexed == 1  # when it is asked for

    def scandir(path, scandir=os.scandir):  # root may read any folder
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", scandir)
    report = index_videos(root, library)
    assert [file.path for file in list_videos(library)] == [video]
    for (problem,) in (report.failed, detect_shots(root).failed, check_videos(root, library).failed):
        assert (problem.video.name, problem.reason.partition(".")[0]) == ("locked", "Permission denied")


def test_an_export_replaces_only_an_export(tmp_path, shotlab):
    (video,), library = save(tmp_path, a=clip(1, 2)), tmp_path / "library"
    index_videos(video, library)
    (notes := tmp_path / "notes.csv").write_text("my,notes\n")
    for path in (video, library / "library.sqlite", notes):
        content = path.read_bytes()
        assert path.name in shotlab("review", "--library", library, "--export", path, refused=True)
        assert path.read_bytes() == content
    for _ in range(2):
        shotlab("review", "--library", library, "--export", tmp_path / "decisions.csv")


def test_facts_of_real_files(data, tmp_path, shotlab):
    index_videos(data / "reported/cutting", tmp_path)
    files = json.loads(shotlab("videos", "--library", tmp_path, "--json"))["videos"]
    assert sorted((file["hdr"] or "", file["bit_depth"]) for file in files) == [("", 8), ("HLG", 10)]
    assert max(len((file["sound"] or "").split(",")) for file in files) == 2
    for file in files:
        assert file["checksum"] == hashlib.sha256(Path(file["video"]).read_bytes()).hexdigest()
        assert 0 < file["bit_rate"] * file["duration_s"] / 8 <= file["size"]


def test_the_most_complete_file_is_kept_before_the_largest(tmp_path, shotlab):
    whole, library = clip(5, 10), tmp_path / "library"
    slowed = np.repeat(whole[12:], 2, axis=0)
    index_videos(save(tmp_path, small=scaled(whole, 160, 90), trimmed=whole[12:], slowed=slowed), library)
    copies = json.loads(shotlab("copies", "--library", library, "--json", "--out", tmp_path / "out.csv"))
    reason = "the most complete; but another has a higher resolution"
    assert (copies["keep"], copies["keep_reasons"]) == ([str(tmp_path / "small.mp4")], [reason])
    row = next(row for row in csv.DictReader((tmp_path / "out.csv").open()) if row["b"] == row["keep"])
    assert (row["keep_reason"], row["b_codec"], row["b_width"]) == (reason, "h264", "160")
    assert "the most complete" in shotlab("copies", "--library", library)


def framed(frames, height, width):
    return np.pad(frames, ((0, 0), (height, height), (width, width), (0, 0)))


def on_blurred_sides(frames):
    ground = scaled(scaled(frames, 8, 6), 320, 126)
    ground[:, :, 48:272] = frames
    return ground


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (
            lambda frames: scaled(frames, 320, 180, (0.1, 0.1, 0.9, 0.9)),
            "the least cropped; but another has a higher resolution",
        ),
        (lambda frames: framed(frames, 48, 0), "the least border"),
        (lambda frames: framed(scaled(frames, 160, 90), 54, 96), "the highest resolution"),
        (lambda frames: framed(frames[:, 18:-18, 32:-32], 18, 32), "the least cropped"),
        (on_blurred_sides, "the least border"),
    ],
    ids=["cropped and enlarged", "bars", "small in a large frame", "its rim blacked out", "blurred sides"],
)
def test_the_source_is_kept_before_a_reframed_copy(edit, reason, tmp_path):
    source, _ = videos = save(tmp_path, the_source=clip(1, 8), copy=edit(clip(1, 8)))
    index_videos(videos, tmp_path / "library")
    copies = find_copies(tmp_path / "library")
    assert (copies.keep, copies.keep_reasons) == ([source], [reason])
    assert find_copies(tmp_path / "library") == copies  # from the stored check


@pytest.mark.parametrize(
    ("better", "reason"),
    [
        ({"sound": "aac stereo", "width": 320}, "sound"),
        ({"hdr": "PQ", "width": 320}, "HDR"),
        ({"width": 1280, "bit_rate": 10}, "resolution"),
        ({"codec": "hevc", "bit_rate": 900}, "bit rate"),
    ],
)
def test_quality_decides_among_complete_files(better, reason):
    plain = FileFacts(Path("a"), False, 640, 360, 25, 10, 1, "h264", 1000, 8, None, None, "")
    other = replace(plain, video=Path("better"), **better)
    place, why = choose_keep([plain, other], [0, -0.1], [UNFRAMED] * 2)
    assert (place, reason in why) == (1, True)


def test_check_adds_nothing(tmp_path, shotlab):
    film, library = clip(7, 12), tmp_path / "library"
    (held,) = save(tmp_path / "held", film=film)
    index_videos(held, library)
    longer = np.concatenate([film, clip(8, 2)])  # a duplicate, and yet it has footage of its own
    save(
        today := tmp_path / "today",
        excerpt=film[36:96],
        longer=longer,
        other=clip(9),
        small=scaled(film, 160, 90),
    )
    shutil.copy(held, today / "same.mp4")
    (today / "text.mp4").write_text("words")
    before = (library / "library.sqlite").read_bytes()
    result = json.loads(shotlab("check", today, "--library", library, "--json"))
    assert {Path(each["video"]).stem: each["status"] for each in result["videos"]} == {
        "excerpt": "held", "longer": "partly held", "other": "new", "same": "held", "small": "held",
    }  # fmt: skip
    assert result["videos"][0]["matches"][0]["b"] == str(held)
    assert len(result["failed"]) == 1
    assert "s are new" in shotlab("check", today, "--library", library)
    assert (library / "library.sqlite").read_bytes() == before
    with pytest.raises(ShotlabError, match="not a library"):
        remove_videos(held, tmp_path / "typo")


def test_other_sound_is_not_held(data, tmp_path):
    sources = sorted((data / "reported/copies").glob("source*"))
    source = next(path for path in sources if path.stem == "source")
    index_videos(archived := Path(shutil.copy(source, tmp_path)), tmp_path)
    statuses = [each.status for each in check_videos(sources, tmp_path).videos]
    assert sorted(statuses) == ["held", "held", "partly held", "partly held"]
    remove_videos(archived, tmp_path)
    index_videos(sources, tmp_path)
    assert find_copies(tmp_path).keep_reasons[0].endswith("but another has other sound")


def test_version(shotlab):
    assert shotlab("--version") == f"shotlab {importlib.metadata.version('shotlab')}\n"
