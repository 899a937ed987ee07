import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotlab.summary.bars import without_bars
from shotlab.summary.carving import find_seams
from shotlab.summary.tapestry import TILE_HEIGHT, make_tile, weave
from shotlab.synthetic.clips import demo_shot
from tests.support import plain_carving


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


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 9])
def test_every_keyframe_is_in_the_tapestry_where_the_map_says(count):
    pictures = [np.full((TILE_HEIGHT, 400, 3), 25 * number, np.uint8) for number in range(count)]
    tapestry = weave(
        [make_tile(n, picture, np.zeros((TILE_HEIGHT, 400), bool)) for n, picture in enumerate(pictures)]
    )
    assert np.unique(tapestry.frame_map).tolist() == list(range(count))
    middles = []
    for number in range(count):
        assert (tapestry.picture[tapestry.frame_map == number] == 25 * number).mean() > 0.05
        middles.append(np.nonzero(tapestry.frame_map == number)[1].mean())
    assert middles[::2] == sorted(middles[::2])
    if count > 3:
        assert tapestry.picture.shape[:2] == pytest.approx(
            (0.8 * 2 * TILE_HEIGHT, 0.6 * 400 * count / 2), rel=0.02
        )


def test_bars_are_removed_and_dark_pictures_are_not():
    bright = np.full((40, 60, 3), 200, np.uint8)
    dark, pillared = bright.copy(), bright.copy()
    dark[:15], pillared[:, :10], pillared[:, -10:] = 0, 0, 0
    letterboxed = [np.pad(picture, ((8, 8), (0, 0), (0, 0))) for picture in (bright, dark, pillared)]
    assert [picture.shape[:2] for picture in without_bars(letterboxed)] == [(38, 60), (38, 60), (38, 38)]
    assert without_bars([0 * bright])[0].shape == bright.shape
