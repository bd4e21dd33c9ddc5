"""Each label's true share of a corpus, from a model's labels for all of it and gold labels for a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.scoring.answers import Interval, Ints
from harness.scoring.clusters import SEED
from harness.scoring.intervals import DRAWS, tail_for


@dataclass(frozen=True, slots=True)
class CorrectedShare:
    estimate: float
    ci: Interval
    """The 95% interval of the label's share among the corpus's own posts."""


def corrected_shares(labels: Sequence[str], corpus: Ints, sample: Ints, gold: Ints) -> dict[str, CorrectedShare]:
    """Each label's share, by power-tuned prediction-powered inference (Angelopoulos, Duchi and Zrnic, 2023).

    `corpus` has the model's label for each row, `sample` some distinct random rows, and `gold` their labels.
    The only chance is in the drawing of rows, so copies need no clustering here.

    The estimate is the sample's share, plus λ times the model's share of the corpus less its share of the
    sample. A prediction is yes or no, so the best λ is the label's rate where the model said yes less its
    rate where the model said no, and the estimate comes to applying each rate to its side of the corpus.
    """
    k, said = len(labels), corpus[sample]

    def count(codes: Ints) -> Ints:
        return np.bincount(codes, minlength=k)[:k]

    def sides(yes: Ints, total: Ints | int) -> Ints:
        return np.column_stack([yes, total - yes])

    posts, labelled = sides(count(corpus), len(corpus)), sides(count(said), len(sample))
    found = sides(count(gold[gold == said]), count(gold))
    return {label: _share(posts[i], labelled[i], found[i]) for i, label in enumerate(labels)}


def _share(posts: Ints, labelled: Ints, found: Ints) -> CorrectedShare:
    """One label's share. Each argument has two counts: where the model gave the label, and where it did not.

    They count the corpus's posts, those of them that were labelled, and those found to have the label.
    """
    rng, total = np.random.default_rng(SEED), max(posts.sum(), 1)
    # A side with no labelled post says nothing of λ, which is then 0.
    rates = np.where(labelled > 0, found / np.maximum(labelled, 1), found.sum() / max(labelled.sum(), 1))
    estimate = float(posts @ rates / total)

    # Jeffreys' interval for each rate (Brown, Cai and DasGupta, 2001), since the normal one is certain of a side
    # on which nothing was found.
    drawn = rng.beta(found + 0.5, labelled - found + 0.5, (DRAWS, 2))
    shares = np.sort((found + rng.binomial(posts - labelled, drawn)).sum(axis=1) / total)
    tail = tail_for(0.95)
    low, high = float(shares[tail - 1]), float(shares[-tail])
    return CorrectedShare(estimate, (min(low, estimate), max(high, estimate)))
