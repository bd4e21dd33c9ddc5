"""The posts on which two runs disagree, and judging the runs by a sheet of labels."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from harness.analysis.comparison import Comparison, compare
from harness.analysis.described import Described
from harness.analysis.findings import Finding, GateUnchecked, OnlyTheDifference, ScoredOnSheet
from harness.analysis.gate import Rules
from harness.analysis.matching import Matched, Pair
from harness.analysis.pairing import look_up
from harness.errors import InputError
from harness.inputs.dataset import Dataset, Item
from harness.inputs.experiment import Gate
from harness.inputs.keys import Purpose, marked_key, split_key
from harness.language import tr, trn
from harness.lazy import View, in_order, pick
from harness.run.location import command_on
from harness.run.posts import Post
from harness.scoring.answers import Ints
from harness.scoring.copies import cluster_numbers
from harness.scoring.disagreements import SampledDifference, SampledVerdict, compare_on_disagreements
from harness.text import listing

# A random sample is this unlikely to hold nothing but disagreements before we refuse to believe it is one.
_IMPLAUSIBLE = 1e-3


def disagreements_to_label(runs: Matched) -> Sequence[Item]:
    """The posts on which the runs disagree, under keys that say so."""
    mark = _mark(runs)

    def marked(row: int) -> Item:
        item = runs.items[row]
        return replace(item, key=marked_key(Purpose.COMPARE, mark, item.key))

    return View(marked, runs.differing)


def _mark(runs: Matched) -> str:
    """Names the disagreements that a sheet was drawn from, whatever the runs are called and in either order."""
    digest = hashlib.sha256()
    for number, text in enumerate(in_order(item.text for item in pick(runs.items, runs.differing))):
        digest.update(("\n" + text if number else text).encode())
    return digest.hexdigest()[:8]


@dataclass(frozen=True, repr=False)
class SampledComparison(Described):
    """Labelled disagreements support the difference in accuracy, and no other figure that needs gold labels."""

    runs: Matched
    result: SampledVerdict
    disagreements: int
    labelled: list[Pair]
    fixed: list[Pair]
    broken: list[Pair]
    findings: list[Finding]

    @property
    def verdict(self) -> str:
        return self.result.verdict

    @property
    def metrics(self) -> dict[str, SampledDifference]:
        return self.result.metrics

    @property
    def passed(self) -> bool:
        return not self.result.dropped

    def as_json(self) -> dict[str, Any]:
        return {
            **self.runs.judged_json(self.verdict, self.passed, self.fixed, self.broken, self.findings),
            **asdict(self.result),
            "disagreements": self.disagreements,
            "labelled": len(self.labelled),
            "metrics": {name: {"a": None, "b": None, **asdict(change)} for name, change in self.metrics.items()},
        }


def compare_with_gold(runs: Matched, sheet: Dataset, gate: Gate) -> Comparison | SampledComparison:
    path = sheet.table.path
    marks = {split_key(item.key)[0] for item in sheet.items}
    if marks != {None} and marks != {_mark(runs)}:
        raise InputError(
            tr(
                "{path} holds rows that were not drawn from the disagreements of these two runs, so it can't "
                "judge them. Draw a sheet with: {command}",
                path=path,
                command=command_on(
                    "sample --disagree", runs.a.folder, runs.b.folder, more=["-n", "50", "-o", "FILE.xlsx"]
                ),
            )
        )
    if marks != {None}:
        return _sampled(runs, _labelled(runs, runs.differing, sheet), gate)
    labelled = _labelled(runs, np.arange(len(runs.pairs)), sheet)
    pairs, all_differ = list(labelled.values()), np.isin(list(labelled), runs.differing).all()
    if all_differ and (len(runs.differing) / len(runs.pairs)) ** len(pairs) < _IMPLAUSIBLE:
        raise InputError(
            tr(
                "The runs disagree on every post in {path}, so it is no random sample. If `harness sample "
                "--disagree` made it, put its key column back.",
                path=path,
            )
        )
    findings = [*runs.findings, ScoredOnSheet(len(pairs), path.name)]
    return compare(replace(runs, pairs=pairs, unpaired=[], findings=findings), gate)


def _labelled(runs: Matched, pool: Ints, sheet: Dataset) -> dict[int, Pair]:
    """The sheet's posts as the two runs answered them, under the sheet's gold labels, by their rows among the pairs.

    `pool` has the rows that the sheet may have been drawn from.
    """

    def unlabelled(row: int) -> Item:
        item = runs.items[row]
        return replace(item, gold=None) if item.gold else item

    partners = look_up(View(unlabelled, pool), sheet.items)
    if strangers := [item.text for index, item in enumerate(sheet.items) if index not in partners]:
        raise InputError(
            trn(
                "{path} has {n:,} post that the runs lack: {posts}",
                "{path} has {n:,} posts that the runs lack: {posts}",
                len(strangers),
                path=sheet.table.path,
                posts=listing(strangers, 3),
            )
        )
    pairs = {}
    # A row that was pasted twice is still one labelled post.
    for position, index in {position: index for index, position in partners.items()}.items():
        row = pool.item(position)
        a, b = runs.pairs[row]
        item = replace(b.item, gold=sheet.items[index].gold)
        pairs[row] = Post(item, a.records), Post(item, b.records)
    return pairs


def _sampled(runs: Matched, by_row: dict[int, Pair], gate: Gate) -> SampledComparison:
    """By each run's first reply, as the disagreements are."""
    labelled = list(by_row.values())
    old, new = (codes < len(runs.b.experiment.labels) for codes in runs.outcomes)
    gains = [(b.records[0].predicted == b.item.gold) - (a.records[0].predicted == a.item.gold) for a, b in labelled]
    differs = np.zeros(len(runs.pairs), bool)
    differs[runs.differing] = True
    result = compare_on_disagreements(
        cluster=cluster_numbers(item.text for item in runs.items),
        differs=differs,
        parsed=new.astype(np.int64) - old,
        labelled=np.array(list(by_row), dtype=np.int64),
        gains=np.array(gains, dtype=np.int64),
        alpha=Rules.of_comparison(gate).alpha,
        tolerance=gate.tolerance,
    )
    fixed, broken = ([pair for pair, gain in zip(labelled, gains, strict=True) if gain == sign] for sign in (1, -1))
    findings = [*runs.findings, OnlyTheDifference()]
    if gate.floors or gate.metrics:
        findings.append(GateUnchecked())
    return SampledComparison(runs, result, int(differs.sum()), labelled, fixed, broken, findings)
