"""Many runs on the same posts: which may be the best, how far behind it each is, and which beat a reference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.scoring.answers import Answers, Floats, Ints
from harness.scoring.clusters import SEED, common_unit, group_clusters, replies, resample
from harness.scoring.intervals import difference_intervals
from harness.scoring.metrics import margins_of, measured_names, measurer
from harness.scoring.permutation import TIE
from harness.scoring.step_down import ROUNDING, step_down

ALPHA = 0.05
SWAPS = 3999
_SMALLEST_GROUP = 4
"""For fewer clusters, a coin for each is quicker than one binomial draw."""


@dataclass(frozen=True, slots=True)
class Standing:
    score: float
    p_best: float
    """The p-value of the claim that no other run is better. It allows for their number."""
    behind_at_most: float
    """How far the truly best run can be ahead of this one. The bounds of all the runs hold at once, at 95%."""
    p_reference: float | None
    """The p-value of the claim that it is no better than the reference, adjusted for all the runs."""

    @property
    def may_be_best(self) -> bool:
        return self.p_best > ALPHA

    @property
    def beats_reference(self) -> bool | None:
        return None if self.p_reference is None else self.p_reference <= ALPHA


def standings(runs: Sequence[Answers], metric: str, reference: int | None = None) -> list[Standing]:
    """Each run's standing by one metric. The runs have the same labels, gold and clusters, row by row.

    These are multiple comparisons with the best (Hsu 1984, Annals of Statistics 12, 1136), in the form for unequal
    variances of Edwards and Hsu (1983, JASA 78, 965). Each run in turn is supposed to be the best. It is ruled out if
    another leads it by more than the luckiest of so many rivals would by chance.

    `reference` is the position of the run that the others should beat. Their leads over it are tested by a step-down,
    whose first step is Hansen's test for superior predictive ability (2005, JBES 23, 365), with his upper p-value.
    """
    unit = common_unit(runs)
    totals = np.stack([margins_of(run) * (unit // run.repeats) for run in runs])
    scores = _one_metric(metric, runs[0].labels)(totals)
    lead = scores[None, :] - scores[:, None]
    lead[np.abs(lead) <= TIE] = 0

    # z[i, j] has the lead of run j over run i in standard errors: as it was seen, and then after each swap.
    z = _leads_by_chance(runs, totals, metric)
    z[..., 0] = lead
    error = np.sqrt(np.einsum("ijn,ijn->ij", z, z) / z.shape[-1])
    z /= np.maximum(error, 1e-9)[..., None]
    # The swaps are exact for one pair, but how several pairs move together is estimated from the same few
    # disagreements. So the lead that was seen is measured against one more, imagined disagreement.
    caution = np.sqrt(1 + 1 / _disagreements(runs))
    z[..., 0] /= caution
    itself = np.eye(len(runs), dtype=bool)
    z[itself] = -np.inf

    luckiest = z.max(axis=1)
    p_best = np.mean(luckiest >= luckiest[:, :1] - ROUNDING, axis=1)
    p_reference = step_down(z[reference]) if reference is not None else None

    critical = np.quantile(luckiest, 1 - ALPHA, axis=1, method="higher")
    # Swaps see no doubt where two runs agree, however few the posts. So one post is added to the lead, and two to
    # its error. A bound on a count of posts is then close to the exact Poisson one, which is 3 where none was seen.
    post = _one_post(runs[int(scores.argmax())], metric)
    reach = lead + post + np.hypot(critical * error * caution, 2 * post)
    behind = reach.max(axis=1, where=~itself & (p_best > ALPHA), initial=0)
    # The run with the top score need not be the truly best, but no bound may deny the gap that the table shows.
    behind = np.maximum(behind, lead.max(axis=1))
    return [
        Standing(
            score=float(scores[run]),
            p_best=float(p_best[run]),
            behind_at_most=float(behind[run]),
            p_reference=None if p_reference is None else float(p_reference[run]),
        )
        for run in range(len(runs))
    ]


def _leads_by_chance(runs: Sequence[Answers], totals: Floats, metric: str) -> Floats:
    """Runs by runs by swaps: one run's lead over another once the two have swapped a random half of the clusters.

    Every pair swaps the same clusters, so runs that answer alike are lucky together and count as fewer rivals. The
    first place along the swaps is left for the runs as they are.
    """
    rng, measure = np.random.default_rng(SEED), _one_metric(metric, runs[0].labels)
    groups = group_clusters(runs, smallest=_SMALLEST_GROUP)

    def weigh(sizes: Ints, count: int) -> NDArray[np.float32]:
        swapped = rng.integers(2, size=(len(sizes), count), dtype=np.uint8).astype(np.float32)
        large = sizes > 1
        swapped[large] = rng.binomial(sizes[large, None], 0.5, (large.sum(), count))
        return swapped

    leads, done = np.zeros((len(runs), len(runs), SWAPS + 1)), 1
    for given in resample(groups, [[run.take(groups.rows) for run in runs]], weigh, SWAPS):
        kept = totals[:, None] - given
        swapped = np.stack([measure(own + given) for own in kept])
        leads[..., done : done + given.shape[1]] = swapped.transpose(1, 0, 2) - swapped
        done += given.shape[1]
    return leads


def _disagreements(runs: Sequence[Answers]) -> Floats:
    """Runs by runs: in how many clusters the two answer differently, or 1 if in none. The repeats' order is ignored."""
    unit = common_unit(runs)
    said = np.stack([np.sort(np.tile(replies(run), unit // run.repeats), axis=1) for run in runs])
    counts = [[len(np.unique(runs[0].cluster[differs])) for differs in (said != own).any(axis=2)] for own in said]
    return np.maximum(counts, 1.0)


def _one_post(run: Answers, metric: str) -> float:
    """About how far one post moves the metric. The interval of a run against itself reaches three unseen posts."""
    return float(difference_intervals(run, run)[1][measured_names(run.labels).index(metric)] / 3)


def _one_metric(name: str, labels: Sequence[str]) -> Callable[[Floats], Floats]:
    """A function from margins to one metric, without their last axis."""
    measure = measurer([name], labels)
    return lambda margins: measure(margins)[..., 0]
