from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_rel
from sklearn.metrics import average_precision_score

from shotlab.training.evaluators.outcome import shares_of
from shotlab.training.results.statistics import Shares, holm, interval, paired_p


def shares(values):
    return Shares.of_runs([dict(zip(map(str, range(len(values))), values, strict=True))])


@given(st.lists(st.floats(0, 1), min_size=2, max_size=9))
def test_the_shares_of_a_mean_are_its_terms(values):
    without = np.array([np.delete(values, n).mean() for n in range(len(values))])
    assert shares_of(np.mean(values), without) == pytest.approx(values, abs=1e-9)


def test_a_pooled_scores_interval_is_near_that_of_scoring_each_resample():
    random = np.random.default_rng(0)
    labels = random.random((40, 60)) < 0.2
    scores = labels * random.uniform(0.5, 2.5, (40, 1)) + random.normal(size=(40, 60))

    def pooled(films):
        return average_precision_score(labels[films].ravel(), scores[films].ravel())

    films = np.arange(40)
    ours = interval(shares(shares_of(pooled(films), np.array([pooled(np.delete(films, n)) for n in films]))))
    direct = np.quantile([pooled(random.choice(films, 40)) for _ in range(500)], [0.025, 0.975])
    assert ours == pytest.approx(direct, abs=0.1 * np.ptp(direct))


def test_intervals_over_eleven_films_cover_the_truth_as_often_as_they_say():
    samples = np.random.default_rng(0).normal(0.5, 0.1, (400, 11))
    covered = [low <= 0.5 <= high for low, high in (interval(shares(sample)) for sample in samples)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def test_seeds_are_no_further_films_and_folds_keep_their_weight():
    one, two = {"a": 0.2, "b": 0.4}, {"c": 0.9}
    assert interval(Shares.of_runs([one] * 5)) == pytest.approx(interval(Shares.of_runs([one])))
    joined = Shares.of_runs([one, two])
    assert joined.weights @ joined.values == pytest.approx((0.3 + 0.9) / 2)


@pytest.mark.parametrize("seed", range(3))
def test_the_paired_test_equals_trying_every_swap(seed):
    one, other = np.random.default_rng(seed).random((2, 8)) + np.array([[0.2], [0]])
    sums = np.abs(np.array(list(product((1, -1), repeat=8))) @ (one - other))
    assert paired_p(shares(one), shares(other)) == pytest.approx(np.mean(sums >= sums[0] - 1e-12))
    assert paired_p(shares(one), shares(one)) == 1


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert holm([]) == []


@pytest.mark.parametrize(("better", "worse"), [(3, 0), (1, 1), (7, 2), (20, 9), (40, 21)])
@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_accuracies_get_the_exact_sign_test(better, worse, precision):
    """The shares carry the rounding of the 61 scores from which they come."""
    one, other = np.ones((2, 61))
    other[:better], one[better : better + worse] = 0, 0

    def of_clips(right):
        without = [np.delete(right, clip).mean(dtype=precision) for clip in range(61)]
        return shares(shares_of(float(right.mean(dtype=precision)), np.array(without, float)))

    assert paired_p(of_clips(one), of_clips(other)) == pytest.approx(binomtest(better, better + worse).pvalue)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=2, max_size=14))
def test_ties_count_as_they_do_among_whole_numbers(sixths):
    one, other = np.array(sixths).T
    sums = np.abs(np.array(list(product((1, -1), repeat=len(one)))) @ (one - other))
    assert paired_p(shares(one / 6), shares(other / 6)) == pytest.approx(np.mean(sums >= sums[0]))


def test_many_different_shares_are_swapped_at_random():
    one, other = np.random.default_rng(0).normal(size=(2, 100)) + np.array([[0.1], [0]])
    assert paired_p(shares(one), shares(other)) == pytest.approx(ttest_rel(one, other).pvalue, abs=0.02)
