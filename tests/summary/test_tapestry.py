import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from references import plain_carving
from shotlab.summary.bars import without_bars
from shotlab.summary.carving import find_seams
from shotlab.summary.tapestry import WIDEST_PAGE, lay_out, row_height, weave
from shotlab.summary.tiles import Tile
from shotlab.summary.writing import find_writing
from shotlab.synthetic.clips import demo_shot
from shotlab.synthetic.collage import collage


def columns(seams, width=0):
    """The source column of each pixel that stays."""
    return seams.carve(np.indices(seams.order.shape)[1], width).tolist()


def has_free_seam(protected):
    reached = ~protected[0]
    for row in protected[1:]:
        padded = np.pad(reached, 1)
        reached = (padded[:-2] | reached | padded[2:]) & ~row
    return reached.any()


@given(
    st.integers(0, 9999),
    st.integers(1, 14),
    st.integers(1, 24),
    st.sampled_from([2, 256]),
    st.sampled_from([0, 0.3]),
)
def test_the_same_seams_as_the_plain_carver(seed, height, width, levels, density):
    random = np.random.default_rng(seed)  # two levels make many ties
    picture = random.integers(levels, size=(height, width, 3), dtype=np.uint8)
    protected, target = random.random((height, width)) < density, int(random.integers(width)) + 1
    expected, free = plain_carving.carve(picture, target, protected)
    assert columns(find_seams(picture, target, protected)) == expected.tolist()
    assert columns(find_seams(picture, 1, protected), target) == expected.tolist()
    careful = find_seams(picture, target, protected, only_free=True)
    assert careful.count == [*free, False].index(False)
    assert careful.carve(protected).sum() == protected.sum()
    assert careful.least_width == target or not has_free_seam(careful.carve(protected))


def test_the_same_seams_on_a_picture():
    picture = demo_shot(0, 1)[0]
    assert (
        columns(find_seams(picture, 90))
        == plain_carving.carve(picture, 90, np.zeros((90, 160), bool))[0].tolist()
    )


def tiles_with_subjects(random, count, shape):
    tiles, height = [], row_height([np.zeros(shape)] * count)
    for number in range(count):
        picture, protected = random.integers(256, size=(*shape, 3), dtype=np.uint8), np.zeros(shape, bool)
        for _ in range(random.integers(4)):
            corners = np.sort((random.uniform(-0.3, 1.3, (2, 2)).clip(0, 1) * shape).astype(int), axis=0)
            protected[tuple(map(slice, *corners))] = True
        tiles.append(Tile.of(number, picture, protected, height))
    return tiles


@pytest.mark.parametrize("shape", [(90, 160), (160, 90), (60, 300)])
@pytest.mark.parametrize("count", [1, 2, 3, 5, 14])
def test_every_protected_pixel_reaches_the_tapestry_unblended(count, shape):
    tiles = tiles_with_subjects(np.random.default_rng(count), count, shape)
    tapestry, placed = weave(tiles), lay_out(tiles)
    covered = np.zeros(tapestry.frame_map.shape, int)
    for tile, each in zip(tiles, placed, strict=True):
        piece, (left, top, right, bottom) = each.piece, each.cell
        rows, columns = np.nonzero(piece.protected)
        there = rows - piece.top + top, columns - piece.left + left
        assert min(there[0].min(initial=0), there[1].min(initial=0)) >= 0
        assert np.array_equal(tapestry.picture[there], piece.picture[piece.protected])
        assert (tapestry.frame_map[there] == tile.keyframe).all()
        if piece.height == tile.height:  # its row was not enlarged
            assert np.array_equal(tapestry.picture[there], tile.picture[tile.protected])
        assert piece.protected.sum() >= tile.protected.sum()
        assert (tapestry.frame_map[top:bottom, left:right] == tile.keyframe).mean() > 0.5
        covered[top:bottom, left:right] += 1
    assert (covered == 1).all()
    assert tapestry.picture.shape[1] <= WIDEST_PAGE
    corners = [(each.top, each.left) for each in placed]
    assert corners == sorted(corners)


def test_free_edges_are_blended_and_an_empty_picture_gives_up_its_width():
    empty, full = np.zeros((90, 160), bool), np.ones((90, 160), bool)
    tiles = [
        Tile.of(n, np.full((90, 160, 3), 100 * n, np.uint8), mask, 320)
        for n, mask in enumerate([empty, empty, full])
    ]
    tapestry = weave(tiles)
    widths = [right - left for left, _, right, _ in tapestry.cells.values()]
    assert widths[2] == 568
    assert widths[0] == pytest.approx(0.6 * tiles[0].full_width, rel=0.1)
    row = tapestry.picture[160, :, 0]
    assert len(np.unique(row[row < 100])) > 20
    assert not ((row > 100) & (row < 200)).any()


@pytest.mark.parametrize("size", [11, 20, 44])
def test_a_caption_is_found_whole_and_nothing_else_is(size):
    ground = collage(np.random.default_rng(size), 640, 360, with_words=False)
    draw, font = ImageDraw.Draw(image := Image.fromarray(ground)), ImageFont.load_default(size)
    caption = (40, 280), "Nobody expected the tide"
    draw.text(*caption, "white", font, stroke_width=1, stroke_fill="black")
    (line,) = find_writing(np.asarray(image)) * (640, 360, 640, 360)
    margins = (np.array(draw.textbbox(*caption, font)) - line) * (1, 1, -1, -1)
    assert ((margins >= 0) & (margins < 50)).all(), margins


def test_a_subtitle_keeps_its_bar():
    image = Image.fromarray(np.pad(np.full((240, 640, 3), 200, np.uint8), ((60, 60), (0, 0), (0, 0))))
    ImageDraw.Draw(image).text((300, 320), "Yes", "white", ImageFont.load_default(18))
    (cropped,) = without_bars([np.asarray(image)])
    assert len(cropped) < 300
    assert (cropped[..., 0] > 220).sum() == (np.asarray(image)[..., 0] > 220).sum()


def test_bars_are_removed_and_dark_pictures_are_not():
    bright = np.full((40, 60, 3), 200, np.uint8)
    dark, pillared = bright.copy(), bright.copy()
    dark[:15], pillared[:, :10], pillared[:, -10:] = 0, 0, 0
    letterboxed = [np.pad(picture, ((8, 8), (0, 0), (0, 0))) for picture in (bright, dark, pillared)]
    assert [picture.shape[:2] for picture in without_bars(letterboxed)] == [(38, 60), (38, 60), (38, 38)]
    assert without_bars([0 * bright])[0].shape == bright.shape
