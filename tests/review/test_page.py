"""The review page in a real browser. What it shows is compared with the decoded frames."""

import csv
import io
import shutil

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from references.plain_writer import encode
from shotlab import find_copies, find_templates, index_videos, remove_videos
from shotlab.copies.scores import DEFAULT_MIN_SCORE
from shotlab.library.decisions import Subject
from shotlab.library.opening import open_library
from shotlab.review.media import mime_type_if_in_step
from shotlab.review.rows import Rows
from tests.support.libraries import RATE, clip, save, slide
from tests.support.nodes import wait_for
from tests.support.videos import decode

A, B = clip(3), slide(6)  # of different kinds, so that a template of B has no hit in A
NAME = "<img src=x onerror=alert(1)>'\" مرحبا"
TEMPLATE = "=<script>alert(1)<"
INSIDE_S = 0.2


@pytest.fixture
def library(tmp_path):
    save(tmp_path / "videos", **{NAME: np.concatenate([B, A])})
    encode(tmp_path / "videos/a.avi", A, "mpeg4", rate=RATE)  # no browser plays this
    (tmp_path / "templates" / TEMPLATE).mkdir(parents=True)
    Image.fromarray(B[24]).save(tmp_path / "templates" / TEMPLATE / "1.png")
    index_videos([tmp_path / "videos"], tmp_path / "library")
    find_templates(tmp_path / "library", tmp_path / "templates")
    return tmp_path / "library"


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """22 copies, one of them twice more with the same bytes: 232 rows."""
    folder = tmp_path_factory.mktemp("crowd")
    first, *_ = save(folder / "videos", **{f"v{n:02}": clip(3, 3) // 2 + n for n in range(22)})
    for name in ("twin", "triplet"):
        shutil.copy(first, first.with_stem(name))
    index_videos(folder / "videos", folder / "library")
    find_copies(folder / "library")
    return folder / "library"


@pytest.fixture
def many(crowd, tmp_path):
    return shutil.copytree(crowd, tmp_path / "many")


def press(page, key):
    with page.expect_response("**/decisions/*"):
        page.keyboard.press(key)


def wait_until_shown(page, side, path, time_s):
    """Until the top of the picture on the screen, above any controls, is nearest to the frame of this time."""
    times_s, frames = decode(path)

    def top(picture):
        return np.asarray(picture.convert("L").resize((64, 36), Image.Resampling.BOX), float)[:20]

    tops = np.stack([top(Image.fromarray(frame)) for frame in frames])

    def shown_s():
        screen = Image.open(io.BytesIO(page.locator(f"#{side} .screen").screenshot()))
        bar = (screen.height - screen.width * frames.shape[1] / frames.shape[2]) / 2
        errors = np.abs(tops - top(screen.crop((0, bar, screen.width, screen.height - bar)))).mean((1, 2))
        return times_s[errors.argmin()] if errors.min() < 8 else np.inf

    wait_for(
        lambda: abs(shown_s() - time_s) < 0.15, 15, lambda: f"it shows {shown_s()} s, and not {time_s} s"
    )


def wait_until_loaded(page):
    page.wait_for_function(
        "() => Object.values(players).every((player) => !player.isWaiting && !player.video.seeking)"
    )


def verdicts(library):
    with open_library(library) as store:
        return [decision.accepted for decision in store.decisions()]


def test_reviewing_by_keyboard(library, serve, page, tmp_path, shotlab):
    page.goto(serve(library))
    assert page.text_content("#a figcaption") == f"{NAME}.mp4"
    assert page.inner_text("#ranges") == "0:06.0 to 0:12.0 ↔ 0:00.0 to 0:06.0"
    assert (page.locator("#a .own").get_attribute("title"), page.locator("#b .own").count()) == (
        "0:00.0 to 0:06.0",
        0,
    )
    press(page, "r")
    assert page.text_content("#a figcaption") == TEMPLATE
    press(page, "r")
    assert find_templates(library, tmp_path / "templates").hits == []
    press(page, "u")
    press(page, "a")
    page.reload()
    assert page.inner_text("#count") == "2 of 2 reviewed"

    moved = (tmp_path / "videos").rename(tmp_path / "moved")
    assert len(remove_videos(tmp_path / "videos", library)) == 2
    index_videos([moved], library)
    assert find_copies(library, 0).matches == []
    assert [hit.decision for hit in find_templates(library, tmp_path / "templates").hits] == ["accepted"]
    shotlab("review", "--library", library, "--export", tmp_path / "labels.csv")
    pair, hit = sorted(csv.DictReader((tmp_path / "labels.csv").open()), key=lambda row: row["kind"])
    assert (pair["decision"], pair["b"], pair["a_start_s"]) == ("rejected", str(moved / "a.avi"), "6.0")
    assert (hit["decision"], hit["a"]) == ("accepted", f"'{TEMPLATE}")


def test_stills_stand_in_and_an_early_click_shifts_no_range(library, serve, page, tmp_path):
    held, a, b = [], tmp_path / f"videos/{NAME}.mp4", tmp_path / "videos/a.avi"
    page.route("**/media/*", lambda route: held.append(route))
    page.goto(serve(library), wait_until="domcontentloaded")
    wait_until_shown(page, "a", a, 6 + INSIDE_S)
    wait_until_shown(page, "b", b, INSIDE_S)
    page.click("#b .track")
    wait_until_shown(page, "b", b, 3)
    page.unroute("**/media/*")  # this lets the held requests go
    wait_until_loaded(page)
    wait_until_shown(page, "b", b, 3)
    page.keyboard.press("n")
    wait_until_shown(page, "a", a, 6 + INSIDE_S)
    wait_until_shown(page, "b", b, INSIDE_S)


def test_both_play_the_range_in_step_and_stop_at_its_end(tmp_path, serve, page):
    a, b = save(tmp_path, a=np.concatenate([B[:24], A[:48], B[24:]]), b=np.concatenate([A[:48], clip(4, 3)]))
    index_videos([a, b], tmp_path / "library")
    page.goto(serve(tmp_path / "library"))
    page.keyboard.press("p")
    page.wait_for_function("() => players.a.video.currentTime > 4.5")
    assert page.evaluate("players.a.video.currentTime - players.b.video.currentTime") == pytest.approx(
        3, abs=0.3
    )
    page.wait_for_function("() => !playing && players.a.video.paused && players.b.video.paused")
    end = find_copies(tmp_path / "library").matches[0].segments[0]
    assert end.a_end_s == pytest.approx(9, abs=0.3)
    wait_until_shown(page, "a", a, end.a_end_s - INSIDE_S)
    wait_until_shown(page, "b", b, end.b_end_s - INSIDE_S)


@pytest.mark.parametrize("shift_s", [-2, 5])
def test_an_edit_list_shows_the_footage_that_was_matched(tmp_path, serve, page, shift_s):
    (whole,) = save(tmp_path, whole=clip(6, 8))
    with av.open(whole) as source, av.open(edited := tmp_path / "edited.mp4", "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            ticks = round(shift_s / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts + ticks, packet.dts + ticks, stream
            output.mux(packet)
    assert (mime_type_if_in_step(whole), mime_type_if_in_step(edited)) == ("video/mp4", None)
    index_videos([whole, edited], tmp_path / "library")
    page.goto(serve(tmp_path / "library"))
    wait_until_loaded(page)
    for side in "ab":
        wait_until_shown(page, side, whole, max(-shift_s, 0) + INSIDE_S)


def test_undo_takes_back_the_latest_decision_and_a_double_click_makes_one(many, serve, page):
    page.goto(serve(many))
    for _ in range(6):
        page.keyboard.press("j")
    press(page, "a")
    page.keyboard.press("k")
    page.keyboard.press("k")
    press(page, "r")
    press(page, "u")
    assert verdicts(many) == [True]
    press(page, "u")
    assert verdicts(many) == []
    page.dblclick("[data-key=a]")
    page.evaluate("saving")
    assert verdicts(many) == [True]


def test_every_row_is_reached_and_identical_files_share_one(many, serve, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(serve(many))
    assert page.inner_text("#count") == "0 of 232 reviewed"
    assert page.locator("#list button").first.inner_text().startswith("Group 1\n24 files")
    assert (page.locator("#files li").count(), "Keep this one" in page.inner_text("#files li")) == (24, True)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.evaluate("document.querySelector('#list').scrollTop = 1e6")
    page.wait_for_function(
        "() => document.querySelector('#list button:last-child').offsetTop === 232 * LINE_PX"
    )
    with page.expect_response("**/decisions/231"):
        page.locator("#list button").last.click()
        page.keyboard.press("r")
    page.keyboard.press("/")
    page.keyboard.type("TWIN v07")
    assert page.inner_text("#count") == "1 of 232 reviewed; 1 shown"
    page.fill("#search", "")
    page.select_option("#filter", "rejected")
    assert page.inner_text("#heading").endswith("rejected")
    page.select_option("#filter", "template")
    assert page.locator("main").is_hidden()


def test_a_fault_names_its_file_and_clears(library, serve, page, tmp_path):
    url, away = serve(library), (tmp_path / "videos/a.avi").rename(tmp_path / "away")
    page.goto(url)
    expect(page.locator("#b .fault")).to_contain_text("a.avi: is offline. Attach its drive")
    away.rename(tmp_path / "videos/a.avi")
    expect(page.locator("#b .fault")).to_be_empty(timeout=15_000)
    page.route("**/decisions/*", lambda route: route.abort(), times=1)
    page.keyboard.press("a")
    expect(page.locator("#fault")).to_contain_text("Not saved")
    assert page.inner_text("#count") == "0 of 2 reviewed"
    press(page, "a")
    expect(page.locator("#fault")).to_be_empty()


def test_a_hit_keeps_the_decision_that_it_shared_with_another(tmp_path):
    index_videos(save(tmp_path, a=np.concatenate([B[:24], A, B[:24]])), library := tmp_path / "library")
    (tmp_path / "thing").mkdir()
    Image.fromarray(B[12]).save(tmp_path / "thing/1.png")
    find_templates(library, tmp_path / "thing")
    with open_library(library) as store:
        store.decisions().save(Subject("thing", store.files.all()[0].digest, 0, 10), True, {})
        rows = Rows(store, DEFAULT_MIN_SCORE)
        rows.decide(store, 0, False)
        assert [store.decisions().verdict(subject) for subject, _ in rows.items] == ["rejected", "accepted"]
