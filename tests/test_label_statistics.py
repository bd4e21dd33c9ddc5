"""The ranking of doubtful labels, and annotators' agreement, against independent oracles."""

import numpy as np
import pytest
from scipy.stats import beta
from sklearn.metrics import cohen_kappa_score, f1_score

from harness.scoring.agreement import coefficients, coincidences
from harness.scoring.votes import most_doubtful_first, own_and_rival, vote_shares
from tests.support.annotators import draw_ratings, independent_models, planted_and_found


def measure(ratings):
    return coefficients(ratings, np.arange(len(ratings)))


@pytest.mark.parametrize("seed", range(12))
def test_kappa_and_alpha_agree_with_scikit_learn_and_nltk(seed):
    from nltk.metrics.agreement import AnnotationTask

    rng = np.random.default_rng(seed)
    annotators, shares = 2 + seed % 3, rng.dirichlet(np.ones(2 + seed % 5))
    ratings = draw_ratings(rng, 80, shares, 0.8, annotators, gaps=0.3)
    found = measure(ratings)
    triples = [(who, post, label) for (post, who), label in np.ndenumerate(ratings) if label >= 0]
    assert found["alpha"].value == pytest.approx(AnnotationTask(triples).alpha())
    if annotators > 2:
        assert found["kappa"] is None
        return
    assert found["kappa"].value == pytest.approx(cohen_kappa_score(*ratings.T))
    assert found["agreement"].value == pytest.approx(np.mean(ratings[:, 0] == ratings[:, 1]))
    used = np.unique(ratings)
    table = coincidences(ratings, len(shares))[used][:, used]
    assert table.diagonal() / table.sum(axis=1) == pytest.approx(f1_score(*ratings.T, average=None))


@pytest.mark.parametrize("differing", [0, 6])
def test_raw_agreement_has_the_clopper_pearson_interval(differing):
    ratings = np.array([[n % 3, (n + (n < differing)) % 3] for n in range(40)])
    found = measure(ratings)
    exact = beta.ppf(0.025, 40 - differing, differing + 1), beta.ppf(0.975, 41 - differing, differing or 1e-9)
    assert found["agreement"].ci == pytest.approx(exact, abs=0.015)
    assert found["kappa"].ci[0] < 0.9


def test_the_intervals_cover_the_truth():
    rng = np.random.default_rng(0)
    found = [measure(draw_ratings(rng, 60, [0.7, 0.2, 0.1], 0.9, 2)) for _ in range(150)]
    for name in ("kappa", "alpha"):
        ends = np.array([one[name].ci for one in found])
        assert np.mean((ends[:, 0] <= 0.81) & (ends[:, 1] >= 0.81)) >= 0.92
        assert np.mean(ends[:, 1] - ends[:, 0]) < 0.4


def test_copies_of_a_post_buy_no_certainty():
    ratings = draw_ratings(np.random.default_rng(1), 50, [0.5, 0.3, 0.2], 0.8, 2)
    copied = coefficients(np.repeat(ratings, 10, axis=0), np.repeat(np.arange(50), 10))
    assert copied["kappa"].ci == pytest.approx(measure(ratings)["kappa"].ci, abs=0.01)


def test_the_ranking_is_cleanlabs_normalised_margin():
    from cleanlab.rank import get_normalized_margin_for_each_label

    rng = np.random.default_rng(2)
    gold = rng.integers(5, size=300)
    models = [[rng.integers(5, size=(300, repeats)) for repeats in runs] for runs in ([1], [3, 1], [2, 2, 1])]
    shares = np.mean([np.mean([np.eye(5)[run].mean(axis=1) for run in runs], axis=0) for runs in models], axis=0)
    expected = get_normalized_margin_for_each_label(gold, shares)
    own, rival = own_and_rival(vote_shares(models, 5), gold)
    assert (own - rival + 1) / 2 == pytest.approx(expected)
    assert np.diff(expected[most_doubtful_first(own, rival)]).min() > -1e-9


def test_three_models_find_nearly_every_planted_label():
    rng = np.random.default_rng(3)
    truths = rng.integers(6, size=(20, 500))
    assert np.mean([planted_and_found(rng, truth, independent_models(rng, truth, 3, 6), 6) for truth in truths]) >= 18


def test_a_reply_with_no_label_votes_for_none():
    unparsed, not_asked = 2, -1
    models = [[np.array([[1], [1]])], [np.array([[unparsed], [1]]), np.array([[unparsed], [not_asked]])]]
    assert vote_shares(models, 2).tolist() == [[0, 0.5], [0, 1]]
