"""How strongly the models' votes speak against each gold label."""

from collections.abc import Sequence

import numpy as np

from harness.scoring.answers import Floats, Ints


def vote_shares(models: Sequence[Sequence[Ints]], label_count: int) -> Floats:
    """Each label's share of the votes, as posts by labels.

    A model is a list of runs, and a run is its labels' indices as posts by repeats. An index past the labels is a
    reply with no label, and -1 is a post that the run was not asked about. Each model has one vote, which its runs
    divide equally, since runs of one model make much the same mistakes. A vote that names no label goes to none, so
    that one model alone never weighs as much as three that agree.
    """
    posts = np.arange(len(models[0][0]))
    shares = np.zeros((len(posts), label_count))
    for runs in models:
        runs_asked = np.maximum(sum(run[:, 0] >= 0 for run in runs), 1)
        for run in runs:
            weight = 1 / (len(models) * runs_asked * run.shape[1])
            for said in run.T:
                voted = (said >= 0) & (said < label_count)
                shares[posts[voted], said[voted]] += weight[voted]
    return shares


def own_and_rival(shares: Floats, gold: Ints) -> tuple[Floats, Floats]:
    """For each post, the share of the votes that its gold label got, and the share that its strongest rival got.

    The first minus the second is the margin, from -1 to 1. Halved and shifted to run from 0 to 1, it is cleanlab's
    normalised margin (Northcutt, Jiang and Chuang 2021, "Confident Learning").
    """
    posts = np.arange(len(gold))
    rivals = shares.copy()
    rivals[posts, gold] = 0
    return shares[posts, gold], rivals.max(axis=1)


def most_doubtful_first(own: Floats, rival: Floats) -> Ints:
    """The posts' positions by rising margin, then by the votes for the gold label. Ties keep their order."""
    # Rounding keeps the order in which thirds were added from deciding a tie.
    return np.lexsort((own.round(9), (own - rival).round(9)))
