from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from shotlab.metrics.ranking import average_precision, best_threshold
from shotlab.metrics.scenes import SceneMetrics, ScoredFilm, mean_iou, scene_scores
from tests.support.two_ranks import on_two_ranks


def random_films(seed, sizes=(40, 7, 24)):
    random = np.random.default_rng(seed)
    return [
        ScoredFilm(
            random.normal(0.2, 1, size).round(1),  # ties, and scores outside 0..1
            random.permutation(np.arange(size) % 4 == 0),
            random.integers(1, 90, size + 2).cumsum().astype(float),
            random.choice([24.0, 30.0]),
        )
        for size in sizes
    ]


def columns(films):
    parts = [
        (np.full(len(f.scores), n), np.arange(len(f.scores)), f.scores, f.labels,
         np.lib.stride_tricks.sliding_window_view(f.edges, 3), np.full(len(f.scores), f.fps))
        for n, f in enumerate(films)
    ]  # fmt: skip
    return [torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True)]


def floats(scores):
    return {name: float(value) for name, value in scores.items()}


def test_worked_example():
    # True scenes 0-200, 200-400. Found 0-100, 100-260, 260-400: 60 frames, or 2.4 s, from the true cut.
    film = ScoredFilm(
        np.array([0.9, 0.4, 0.6]), np.array([False, True, False]), np.array([0, 100, 200, 260, 400]), 25
    )
    true_side, found_side = (1 / 2 + 140 / 200) / 2, (1 / 2 + 100 / 260 + 140 / 200) / 3
    assert scene_scores([film], 0.5) == pytest.approx(
        {
            "AP": 1 / 3,
            "mAP": 1 / 3,
            "mIoU": (true_side + found_side) / 2,
            "recall": 0,
            "recall_3s": 1,
            "F1": 0,
        }
    )
    slower = ScoredFilm(film.scores, film.labels, film.edges, 15)
    assert scene_scores([slower], 0.5)["recall_3s"] == 0


@given(st.integers(0, 9999))
def test_scores_equal_scikit_learn(seed):
    films = random_films(seed)
    _, _, scores, labels, _, _ = columns(films)
    got = scene_scores(films, 0.5)
    assert got["AP"] == pytest.approx(sklearn.average_precision_score(labels, scores))
    assert got["mAP"] == pytest.approx(
        np.mean([sklearn.average_precision_score(f.labels, f.scores) for f in films])
    )
    assert got["recall"] == pytest.approx(sklearn.recall_score(labels, scores >= 0.5))
    assert got["F1"] == pytest.approx(sklearn.f1_score(labels, scores >= 0.5))


@given(st.sets(st.integers(1, 39)), st.sets(st.integers(1, 39)))
def test_mean_iou_equals_counting_frames(true, found):
    edges = [np.array([0, *sorted(cuts), 40]) for cuts in (true, found)]
    one, other = ([set(range(a, b)) for a, b in pairwise(side)] for side in edges)
    table = np.array([[len(a & b) / len(a | b) for b in other] for a in one])
    assert mean_iou(*edges) == pytest.approx((table.max(0).mean() + table.max(1).mean()) / 2)


@pytest.mark.parametrize("seed", range(5))
def test_best_threshold_has_the_best_f1(seed):
    film = random_films(seed)[0]
    best = max(sklearn.f1_score(film.labels, film.scores >= level) for level in set(film.scores))
    assert sklearn.f1_score(film.labels, film.scores >= best_threshold(film.scores, film.labels)) == best


def test_a_film_with_no_boundary_is_left_out_of_map():
    film = random_films(0)[0]
    blank = ScoredFilm(np.zeros(2), np.zeros(2, bool), np.arange(4.0), 25)
    assert scene_scores([film, blank], 0.5)["mAP"] == average_precision(film.scores, film.labels)
    assert scene_scores([blank], 0.5)["mIoU"] == 1


@given(st.integers(0, 9999), st.integers(1, 80))
def test_batch_size_and_order_do_not_matter(seed, batch_size):
    films, metric = random_films(seed), SceneMetrics()
    for batch in torch.randperm(71, generator=torch.Generator().manual_seed(seed)).split(batch_size):
        metric.update(*(column[batch] for column in columns(films)))
    assert floats(metric.compute()) == scene_scores(films, 0.5)


def test_two_ranks_with_an_odd_count_equal_one(tmp_path):
    films = random_films(1)
    assert len(columns(films)[0]) % 2 == 1
    results = on_two_ranks(tmp_path, SceneMetrics(), columns(films))
    assert [floats(result) for result in results] == [scene_scores(films, 0.5)] * 4
