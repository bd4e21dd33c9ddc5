"""A corpus of twelve unequal months, in which both the true shares and the model's mistakes drift."""

import numpy as np

from harness.analysis.shares import GoldSample, count_shares
from harness.analysis.slices import slicing
from harness.run.info import Correction

POSTS, LABELLED, MONTHS = 14_088, 500, 12
SHARES = np.array([0.34, 0.25, 0.2, 0.13, 0.06, 0.02])
MODELS = {"right on 95%": 0.05, "right on 85%": 0.15, "right on 60%": 0.4}


def corrected_slices(model, seed):
    """For each corrected share: its label, its slice's labelled posts, whether its interval covers, and its width."""
    rng, labels = np.random.default_rng(seed), len(SHARES)
    month = rng.choice(MONTHS, POSTS, p=rng.dirichlet([4] * MONTHS))
    gold = (rng.random((POSTS, 1)) > rng.dirichlet(60 * SHARES, MONTHS).cumsum(axis=1)[month, :-1]).sum(axis=1)
    # Half of a month's mistakes go to a label of its own, and some of the rest are unparsed.
    is_wrong = rng.random(POSTS) < MODELS[model] * rng.uniform(0.5, 1.5, MONTHS)[month]
    wrong = np.where(
        rng.random(POSTS) < 0.5, rng.integers(labels, size=MONTHS)[month], rng.integers(labels, size=POSTS)
    )
    said = np.where(is_wrong, np.where(wrong == gold, labels, wrong), gold)
    rows = rng.choice(POSTS, LABELLED, replace=False)
    months = slicing("month", [f"{code:02}" for code in range(MONTHS)], month)
    shares = count_shares(
        list("abcdef"), said, [months], GoldSample(rows, gold[rows], Correction(run="sample", gold={}))
    )
    for value, part in shares.cross_tables["month"].items():
        for label, share in enumerate(part.labels if part.is_corrected else ()):
            low, high = share.ci
            yield label, part.labelled, low <= np.mean(gold[month == int(value)] == label) <= high, high - low
