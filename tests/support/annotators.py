"""Simulated annotators, whose true agreement and whose slips are known."""

import numpy as np

from harness.analysis.labels.review import RankedDoubts, choose_for_review, doubts_of
from harness.inputs.dataset import Item
from harness.inputs.keys import digest
from harness.scoring.labels import Labels


def draw_ratings(rng, posts, shares, care, annotators, gaps=0.0):
    """Each gives the true label with probability `care`, and else guesses by the labels' shares.

    The true kappa and alpha are then `care` squared. Posts left with fewer than two ratings are dropped.
    """
    shape = (posts, annotators)
    truth, guesses = rng.choice(len(shares), (posts, 1), p=shares), rng.choice(len(shares), shape, p=shares)
    ratings = np.where(rng.random(shape) < care, truth, guesses)
    ratings[rng.random(shape) < gaps] = -1
    return ratings[(ratings >= 0).sum(axis=1) > 1]


def slip(rng, truth, where, label_count):
    """The true labels, with another at random in some places."""
    return np.where(where, (truth + rng.integers(1, label_count, len(truth))) % label_count, truth)


def independent_models(rng, truth, count, label_count):
    """One run each, right on 0.85 of the posts."""
    return [[slip(rng, truth, rng.random(len(truth)) > 0.85, label_count)[:, None]] for _ in range(count)]


def planted_and_found(rng, truth, models, label_count):
    """Plants 20 wrong gold labels, and counts those that a review sheet of 40 holds."""
    planted = rng.permutation(len(truth)) < 20
    gold = slip(rng, truth, planted, label_count)
    items = [Item(str(n), str(n), str(label), f"{digest(str(n))}-1", {}) for n, label in enumerate(gold)]
    labels, seed = Labels(map(str, range(label_count))), int(rng.integers(10**9))
    sheet = choose_for_review(RankedDoubts(items, labels, [], doubts_of(items, labels, models, seed)), 40, seed)
    return sum(planted[int(item.id)] for item in sheet.rows)
