"""Adjusting p-values for the many claims that are tested at once.

Both functions take a row for each claim and a column for each permutation, with what was observed in the first column.
Both give a one-sided p-value for each claim, such that the chance of any false claim is alpha at most.
"""

import numpy as np

from harness.scoring.answers import Bools, Floats, Ints

ROUNDING = 1e-7
"""Standardised values closer than this are equal."""


def step_down(statistics: Floats) -> Floats:
    """For statistics on one scale, in which a larger value is the more surprising.

    Take the most surprising claim, and count the permutations in which any claim is as surprising. Set that claim
    aside, and do the same with the rest. This is the step-down of Westfall and Young (Resampling-Based Multiple
    Testing, 1993), and of Romano and Wolf (2005, Econometrica 73, 1237).
    """
    # Going from the least surprising claim up, the running maximum covers just those that are not yet set aside.
    order = np.argsort(statistics[:, 0], kind="stable")
    largest = np.maximum.accumulate(statistics[order], axis=0)
    return _never_below_earlier(np.mean(largest >= statistics[order, :1] - ROUNDING, axis=1), order)


def step_down_by_family(rises: Floats, per_label: Bools) -> Floats:
    """For the claims that metrics rose. `per_label` marks the rows that are a label's own metric.

    The overall metrics are one family and the labels' own are the other. A rise's surprise is the number of
    permutations in which nothing in its family rose as far. That puts both families on one scale, so accuracy keeps
    about half of alpha however many labels there are.

    The result is that of `step_down` on the surprises. Working out one for each permutation would add two thirds to
    the time of a whole test, so the observed ones are turned back into each family's own scale instead.
    """
    z = rises / np.maximum(np.sqrt(np.mean(rises**2, axis=1, keepdims=True)), 1e-9)
    family = per_label.astype(int)
    permutations = z.shape[1]

    # A z in family f is at least as surprising as s if it is over bars[f, s].
    bars = np.full((2, permutations + 1), -np.inf)
    surprise = np.empty(len(z), dtype=int)
    for f in np.unique(family):
        bars[f, 1:] = np.sort(z[family == f].max(axis=0)) + ROUNDING
        surprise[family == f] = np.searchsorted(bars[f, 1:], z[family == f, 0])

    # Going from the least surprising metric up, `largest` covers just those that are not yet set aside.
    order = np.argsort(surprise, kind="stable")
    largest, p = np.full((2, permutations), -np.inf), np.empty(len(z))
    for metric in order:
        largest[family[metric]] = np.maximum(largest[family[metric]], z[metric])
        p[metric] = np.count_nonzero((largest > bars[:, surprise[metric], None]).any(axis=0)) / permutations
    return _never_below_earlier(p[order], order)


def _never_below_earlier(p: Floats, order: Ints) -> Floats:
    """A claim is tested only after all the more surprising ones passed, so its p-value is at least theirs.

    Takes p-values in `order`, the least surprising first, and gives them back in the claims' own order.
    """
    adjusted = np.empty(len(p))
    adjusted[order[::-1]] = np.maximum.accumulate(p[::-1])
    return adjusted
