"""Whoever wipes the files that `check` calls held loses nothing."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from references.plain_writer import encode
from shotlab import check_videos, index_videos
from tests.support.damage import rot
from tests.support.libraries import RATE, clip, save, scaled

FILM = clip(7, 8)


def verdicts(paths, library):
    return [(video.status, video.reason) for video in check_videos(paths, library).videos]


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (rot, "has changed since it was indexed"),
        (lambda path: path.write_bytes(b""), "has changed since it was indexed"),
        (Path.unlink, "is offline"),
    ],
    ids=["rotted", "emptied", "deleted"],
)
def test_only_an_intact_copy_holds(tmp_path, mishap, reason):
    (master,), (card, library) = (
        save(tmp_path / "archive", film=FILM),
        (tmp_path / "card", tmp_path / "library"),
    )
    save(card, excerpt=FILM[16:])
    shutil.copy(master, card)
    index_videos(master, library)
    assert verdicts(card, library) == [("held", None)] * 2
    backup = Path(shutil.copy(master, master.with_stem("spare")))
    mishap(master)
    assert verdicts(card, library) == [("partly held", reason)] * 2
    index_videos(backup, library)
    assert [(video.status, video.copy) for video in check_videos(card, library).videos] == [
        ("held", backup)
    ] * 2


def test_no_file_is_held_by_itself_or_by_another_on_its_card(tmp_path):
    card, library = tmp_path / "card", tmp_path / "library"
    film, excerpt = save(card, film=FILM, excerpt=FILM[16:])
    index_videos([film, twin := Path(shutil.copy(film, card / "twin.mp4"))], library)
    doubted = "partly held", "is one of the checked files"
    assert verdicts(card, library) == [doubted] * 3
    assert verdicts([film, excerpt], library) == [("held", None)] * 2
    twin.unlink()
    (link := tmp_path / "link.mp4").symlink_to(film)
    assert verdicts(film, library) == verdicts(link, library) == [doubted]


@pytest.mark.parametrize(
    ("frames", "rate", "reason"),
    [(scaled(FILM, 160, 90), RATE, "has fewer pixels"), (FILM[::2], RATE // 2, "has a lower frame rate")],
    ids=["small", "jerky"],
)
def test_a_lesser_copy_does_not_hold_its_master(tmp_path, frames, rate, reason):
    index_videos(encode(tmp_path / "lesser.mp4", frames, rate=rate), tmp_path / "library")
    assert verdicts(save(tmp_path, master=FILM), tmp_path / "library") == [("partly held", reason)]


def test_new_seconds_are_those_that_no_source_has(tmp_path):
    index_videos(save(tmp_path / "archive", one=clip(1), other=clip(2)), tmp_path / "library")
    edit = save(tmp_path, edit=np.concatenate([clip(1), clip(9, 3), clip(2)]))
    (video,) = check_videos(edit, tmp_path / "library").videos
    assert (video.status, video.reason) == ("partly held", "has only some of the footage")
    assert [(span.start_s, span.end_s) for span in video.new] == [pytest.approx((6, 9), abs=0.2)]


@pytest.mark.parametrize("version", ["cropped", "faster", "fewer_frames", "fewer_tracks", "muted", "smaller"])
def test_a_real_original_is_not_held_by_a_lesser_version(data, tmp_path, version):
    folder = data / "reported/versions" / version
    index_videos(folder / "a.mp4", tmp_path)
    assert check_videos(list(folder.glob("original.*")), tmp_path).videos[0].status == "partly held"
