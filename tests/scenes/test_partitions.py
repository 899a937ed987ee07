from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shotlab.metrics.ranking import average_precision
from shotlab.scenes.affinity import shot_affinity, tiles
from shotlab.scenes.cues import BOUNDARY_CUE_WIDTH, boundary_cues, partition_score
from shotlab.scenes.partitions import boundary_posterior, coherence, group, scene_cost
from shotlab.synthetic.films import demo_film


def random_affinity(seed, shots):
    half = np.random.default_rng(seed).normal(0, 3, (shots, shots))
    return half + half.T


def total(affinity, starts):
    blocks = [affinity[a:b, a:b] for a, b in pairwise([0, *starts, len(affinity)])]
    return sum((block.sum() - block.trace()) / len(block) - scene_cost(len(affinity)) for block in blocks)


def subsets(items):
    return [list(chosen) for size in range(len(items) + 1) for chosen in combinations(items, size)]


@given(st.integers(0, 999), st.lists(st.booleans(), max_size=8), st.integers(2, 9))
def test_grouping_equals_brute_force(seed, offered, width):
    affinity, candidates = random_affinity(seed, len(offered) + 1), np.flatnonzero(offered) + 1
    affinity = np.tril(np.triu(affinity, 1 - width), width - 1)
    band = np.array(
        [[row[i - d] * (d <= i) for d in range(min(width, len(row)))] for i, row in enumerate(affinity)]
    )
    choices = subsets(candidates.tolist())
    assert group(band, candidates) == max(choices, key=lambda starts: total(affinity, starts))
    for count in range(1, len(candidates) + 2):
        fitting = [starts for starts in choices if len(starts) == count - 1]
        assert group(band, candidates, count) == max(fitting, key=lambda starts: total(affinity, starts))


@given(st.integers(0, 999), st.integers(2, 8))
def test_posterior_equals_brute_force(seed, shots):
    affinity, choices = random_affinity(seed, shots), subsets(range(1, shots))
    weights = np.exp([total(affinity, starts) for starts in choices])
    expected = [weights @ [shot in starts for starts in choices] / weights.sum() for shot in range(1, shots)]
    assert boundary_posterior(coherence(affinity) - scene_cost(len(affinity)), shots) == pytest.approx(
        expected
    )


@given(st.integers(1, 200), st.integers(2, 40))
def test_tile_cores_cover_each_item_once(count, size):
    pairs = list(tiles(count, size))
    assert [item for _, core in pairs for item in range(count)[core]] == list(range(count))
    assert all(tile.start <= core.start and core.stop <= tile.stop for tile, core in pairs)


@pytest.mark.parametrize("shots", [1, 2, 3, 30])
def test_cues_are_finite_for_short_films_and_blank_features(shots):
    features = {"cast": np.zeros((shots, 4)), "place": np.ones((shots, 9)), "audio": np.ones((shots, 5, 3))}
    cues = boundary_cues(features, np.ones(shots))
    assert cues.shape == (shots - 1, BOUNDARY_CUE_WIDTH)
    assert np.isfinite(cues).all()


def test_cues_ignore_the_scale_and_order_of_features():
    film = demo_film(0, 60, {"place": (32,)})
    place, durations = film.features["place"], np.diff(film.edges)
    np.testing.assert_allclose(
        boundary_cues({"place": place}, durations),
        boundary_cues({"other": 64 * place[:, ::-1]}, durations),
        atol=1e-5,
    )


def test_a_film_longer_than_a_tile_keeps_its_boundaries_in_place():
    film = demo_film(0, 900, {"place": (256,)})
    scores = partition_score(boundary_cues(film.features, np.diff(film.edges)))
    assert average_precision(scores, film.labels == 1) > 0.99
    starts = (np.flatnonzero(film.labels) + 1).tolist()
    assert group(shot_affinity(film.features), np.arange(1, 900), len(starts) + 1) == starts
