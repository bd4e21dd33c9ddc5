"""How a corpus divides among the labels, as a whole and slice by slice. It all comes from arrays of codes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from harness.analysis.findings import (
    Finding,
    SampleAssumedRandom,
    SampleInPrompt,
    SampleNotRandom,
    SampleTunedOn,
    StoredDoubt,
)
from harness.analysis.slices import Slicing
from harness.run.info import Correction
from harness.scoring.answers import Ints
from harness.scoring.prediction_powered import corrected_shares

ENOUGH_LABELLED = 30
"""A slice with fewer labelled posts keeps its raw shares: its intervals would be too wide to say anything."""
_NO_LABEL = ("unparsed", "refused")
_DOUBT_ALPHA = 0.001


@dataclass(frozen=True)
class SampleUneven(Finding):
    """The sample has far more or far less of a slice than the corpus has."""

    code = "sample_uneven"
    column: str
    value: str
    in_sample: float
    in_corpus: float


@dataclass(frozen=True)
class GoldSample:
    """The corpus's posts that have gold labels. Their predictions are the corpus run's own, which made the shares."""

    rows: Ints
    gold: Ints
    correction: Correction


@dataclass(frozen=True)
class Share:
    name: str
    """A label, or `unparsed` or `refused`."""
    count: int
    raw: float
    corrected: float | None = None
    ci: tuple[float, float] | None = None


@dataclass(frozen=True)
class Breakdown:
    posts: int
    """The denominator: every post that has text, whether or not it got a label."""
    labels: list[Share]
    no_label: list[Share]
    labelled: int = 0
    """How many of the posts are in the labelled sample."""

    @cached_property
    def outcomes(self) -> list[Share]:
        return self.labels + self.no_label

    @property
    def is_corrected(self) -> bool:
        return self.labels[0].ci is not None

    def as_json(self) -> dict[str, Any]:
        def by_name(shares: Iterable[Share]) -> dict[str, Any]:
            return {s.name: {"count": s.count, "raw": s.raw, "corrected": s.corrected, "ci": s.ci} for s in shares}

        return {
            "denominator": self.posts,
            "labelled": self.labelled,
            "basis": "corrected" if self.is_corrected else "raw",
            "shares": by_name(self.labels),
            "no_label": by_name(self.no_label),
        }


CrossTable = dict[str, Breakdown]
"""One column's slices, by their values."""


@dataclass(frozen=True)
class Shares:
    whole: Breakdown
    cross_tables: dict[str, CrossTable]
    """By column."""
    empty: int
    """Rows with no text. They are outside the denominator."""
    findings: list[Finding]

    @property
    def sample(self) -> int:
        """How many labelled posts the correction rests on, or 0."""
        return self.whole.labelled

    @property
    def slices(self) -> dict[tuple[str, str], Breakdown]:
        """By column and value."""
        return {(column, value): part for column, table in self.cross_tables.items() for value, part in table.items()}

    def as_json(self) -> dict[str, Any]:
        return self.whole.as_json() | {
            "empty": self.empty,
            "slices": [{"column": c, "value": v, **part.as_json()} for (c, v), part in self.slices.items()],
            "share_notes": self.findings,
            "share_findings": [finding.as_json() for finding in self.findings],
        }


def count_shares(
    labels: Sequence[str], outcomes: Ints, slicings: Sequence[Slicing], sample: GoldSample | None = None, empty: int = 0
) -> Shares:
    """`outcomes` has each post's position in `labels`, or the first past them if unparsed, the second if refused."""
    whole = _raw(labels, outcomes)
    if sample:
        whole = _corrected(whole, outcomes, sample.rows, sample.gold)
    tables = {each.column: _cross_table(labels, outcomes, each, sample) for each in slicings}
    return Shares(whole, tables, empty, _doubts(whole, tables, outcomes, sample) if sample else [])


def _cross_table(labels: Sequence[str], outcomes: Ints, slicing: Slicing, sample: GoldSample | None) -> CrossTable:
    """A slice is corrected from its own labelled posts alone, since the model's mistakes differ between slices.

    The posts of a random sample that fall in one slice are a random sample of that slice.
    """
    table = {}
    in_slice = slicing.codes[sample.rows] if sample else None
    for code, (value, rows) in enumerate(slicing.rows()):
        part = _raw(labels, outcomes[rows])
        if sample:
            own = np.flatnonzero(in_slice == code)
            part = replace(part, labelled=len(own))
            if len(own) >= min(ENOUGH_LABELLED, len(rows)):
                part = _corrected(part, outcomes[rows], np.searchsorted(rows, sample.rows[own]), sample.gold[own])
        table[value] = part
    return table


def _raw(labels: Sequence[str], outcomes: Ints) -> Breakdown:
    names, posts = (*labels, *_NO_LABEL), len(outcomes)
    counts = np.bincount(outcomes, minlength=len(names)).tolist()
    shares = [Share(name, count, count / posts) for name, count in zip(names, counts, strict=True)]
    return Breakdown(posts, shares[: len(labels)], shares[len(labels) :])


def _corrected(raw: Breakdown, outcomes: Ints, labelled: Ints, gold: Ints) -> Breakdown:
    found = corrected_shares([share.name for share in raw.labels], outcomes, labelled, gold)
    shares = [replace(s, corrected=found[s.name].estimate, ci=found[s.name].ci) for s in raw.labels]
    return replace(raw, labels=shares, labelled=len(labelled))


def _doubts(whole: Breakdown, tables: dict[str, CrossTable], outcomes: Ints, sample: GoldSample) -> list[Finding]:
    correction, size = sample.correction, len(sample.rows)
    doubts: list[Finding] = [SampleAssumedRandom(correction.run), *map(StoredDoubt, correction.doubts)]
    if correction.quoted:
        doubts.append(SampleInPrompt(correction.quoted))
    if correction.tried_before:
        doubts.append(SampleTunedOn(correction.tried_before))
    in_sample = np.bincount(outcomes[sample.rows], minlength=len(whole.labels)) / size
    for share, seen in zip(whole.labels, in_sample.tolist(), strict=False):
        if _beyond_chance(seen, share.raw, size, len(whole.labels)):
            doubts.append(SampleNotRandom(share.name, seen, share.raw))
    for column, table in tables.items():
        parts = (SampleUneven(column, value, p.labelled / size, p.posts / whole.posts) for value, p in table.items())
        uneven = [part for part in parts if _beyond_chance(part.in_sample, part.in_corpus, size, len(table))]
        doubts += sorted(uneven, key=lambda part: -abs(part.in_sample - part.in_corpus))[:1]
    return doubts


def _beyond_chance(seen: float, expected: float, size: int, tests: int) -> bool:
    # The arcsine transform keeps the normal approximation fair to rare labels.
    z = 2 * size**0.5 * abs(np.arcsin(seen**0.5) - np.arcsin(expected**0.5))
    return bool(size * max(seen, expected) >= 20 and z > NormalDist().inv_cdf(1 - _DOUBT_ALPHA / tests / 2))
