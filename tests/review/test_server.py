import csv
import threading

import numpy as np
import pytest
from PIL import Image

from shotlab import find_copies, find_templates, index_videos, review_server
from tests.support.http import status
from tests.support.libraries import RATE, clip, save
from tests.support.videos import encode, wait_until_at

A, B = clip(1), clip(2)
NAME = "<img src=x onerror=alert(1)>'\" مرحبا"
TEMPLATE = "=<script>alert(1)<"


@pytest.fixture
def library(tmp_path):
    save(tmp_path / "videos", **{NAME: np.concatenate([B, A])})
    encode(tmp_path / "videos/a.avi", A, "mpeg4", rate=RATE)  # no browser plays this
    (tmp_path / "templates" / TEMPLATE).mkdir(parents=True)
    Image.fromarray(B[24]).save(tmp_path / "templates" / TEMPLATE / "1.png")
    index_videos([tmp_path / "videos"], tmp_path / "library")
    find_templates(tmp_path / "library", tmp_path / "templates")
    return tmp_path / "library"


@pytest.fixture
def url(library):
    server = review_server(library)
    threading.Thread(target=server.serve).start()
    yield server.url
    server.stop()


def press(page, key):
    with page.expect_response("**/decisions/*"):
        page.keyboard.press(key)


def test_reviewing_by_keyboard(library, url, page, tmp_path, shotlab):
    page.goto(url)
    assert page.text_content("#a figcaption") == f"{NAME}.mp4"
    assert page.inner_text("#ranges") == "0:06.0 to 0:12.0 ↔ 0:00.0 to 0:06.0"
    wait_until_at(page, "#a video", 6.5)
    wait_until_at(page, "#b video", 0.5)
    press(page, "r")
    assert page.text_content("#a figcaption") == TEMPLATE
    press(page, "r")
    assert find_templates(library, tmp_path / "templates", 0.45).hits == []
    press(page, "u")
    press(page, "a")
    page.reload()
    assert page.inner_text("#count") == "2 of 2 reviewed"

    moved = (tmp_path / "videos").rename(tmp_path / "moved")
    (tmp_path / "videos").mkdir()
    assert index_videos([tmp_path / "videos"], library).removed == 2
    index_videos([moved], library)
    assert find_copies(library, 0).matches == []
    assert [hit.decision for hit in find_templates(library, tmp_path / "templates").hits] == ["accepted"]
    shotlab("review", "--library", library, "--export", tmp_path / "labels.csv")
    pair, hit = sorted(csv.DictReader((tmp_path / "labels.csv").open()), key=lambda row: row["kind"])
    assert (pair["decision"], pair["b"], pair["a_start_s"]) == ("rejected", str(moved / "a.avi"), "6.0")
    assert (hit["decision"], hit["a"]) == ("accepted", f"'{TEMPLATE}")


def test_the_server_answers_only_its_own_page(library, url):
    origin = url.rsplit("/", 2)[0]
    assert origin.startswith("http://127.0.0.1:")
    assert status(f"{url}media/0", Range="bytes=0-9") == 206
    for path in (f"{origin}/", f"{origin}/media/0", f"{url}media/2", f"{url}media/..%2Flibrary.sqlite"):
        assert status(path) == 404
    assert status(url, Host="rebound.invalid") == 400
    assert status(f"{url}decisions/0", "PUT", b"rejected") == 403
    assert status(f"{url}decisions/0", "PUT", b"rejected", Origin="http://other.invalid") == 403
    assert status(f"{url}decisions/0", "PUT", b"perhaps", Origin=origin) == 400
    assert [match.decision for match in find_copies(library).matches] == [None]
    assert status(f"{url}decisions/0", "PUT", b"accepted", Origin=origin) == 204
    assert [match.decision for match in find_copies(library, 1).matches] == ["accepted"]


def test_a_seek_just_after_the_source_changes_waits_for_the_new_video(url, page):
    page.goto(url)
    wait_until_at(page, "#a video", 6.5)
    page.evaluate("() => { video('a').src = video('a').src; timelines.a.seek(6.5); }")
    wait_until_at(page, "#a video", 6.5)
