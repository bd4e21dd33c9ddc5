"""Two runs with their posts paired, and what differs between them besides the answers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from harness.analysis.changes import (
    IN_REQUESTS,
    CellsEdited,
    Change,
    DatasetChange,
    SetupUnknown,
    dataset_change,
    served_change,
    setup_changes,
)
from harness.analysis.findings import DatasetsDiffer, Finding, SameReplies, findings_json
from harness.analysis.pairing import Partners, pair, same_id_column, single
from harness.analysis.picking import picked_from_grid
from harness.analysis.readers import read_alike
from harness.analysis.summary import findings_on
from harness.errors import InputError
from harness.inputs.dataset import Item
from harness.language import tr
from harness.lazy import View, pick
from harness.run.cost import Spending, spending
from harness.run.location import command_on
from harness.run.posts import Post, answers_of_each
from harness.run.types import ImportedRun, Run, ScoredRun
from harness.scoring.answers import Answers, Bools, Ints
from harness.scoring.labels import label_form
from harness.text import listing

Pair = tuple[Post, Post]
"""One post as A and as B answered it. Both carry B's item, and so B's gold label."""


@dataclass(frozen=True)
class Matched:
    """Two runs with their posts paired."""

    a: Run
    b: Run
    pairs: Sequence[Pair]
    unpaired: Sequence[Post]
    """B's posts that A lacks."""
    changes: list[Change]
    dataset: DatasetChange
    findings: list[Finding]
    partners: Partners
    """Where each pair's post stands in A, on the left, and in B."""
    changed_requests: Sequence[int]
    """The pairs for which the runs sent different requests."""

    @property
    def same_requests(self) -> bool:
        """For most posts, so that one edited cell is not taken for a new prompt."""
        return self.setup_known and 2 * len(self.changed_requests) < len(self.pairs)

    @cached_property
    def answers(self) -> tuple[Answers, Answers]:
        """A's and B's on the paired posts, which need gold labels."""
        a, b = answers_of_each(list(zip(*self.pairs, strict=True)), self.b.experiment.labels)
        return a, b

    @property
    def positions(self) -> Sequence[int]:
        """Where each pair's post stands in A."""
        return View(int, self.partners.left)

    @cached_property
    def items(self) -> Sequence[Item]:
        """B's item of each pair."""
        return pick(self.b.items, self.partners.right)

    @cached_property
    def outcomes(self) -> tuple[Ints, Ints]:
        """A's and B's first reply to each pair, both coded as in B's `outcomes`."""
        labels, find = self.b.experiment.labels, self.b.experiment.label_set.find
        in_b = [labels.index(find(label) or label) for label in self.a.experiment.labels]
        recoded = np.array([*in_b, len(labels), len(labels) + 1])
        return recoded[self.a.outcomes[self.partners.left, 0]], self.b.outcomes[self.partners.right, 0]

    @cached_property
    def differing(self) -> Ints:
        """The pairs on which the runs disagree. It is by each run's first reply, since production asks once."""
        old, new = (codes.clip(max=len(self.b.experiment.labels)) for codes in self.outcomes)
        return np.flatnonzero(old != new)

    @property
    def setup_known(self) -> bool:
        return not any(isinstance(finding, SetupUnknown) for finding in self.findings)

    @cached_property
    def spending(self) -> tuple[Spending, Spending]:
        return spending(self.a), spending(self.b)

    def as_json(self) -> dict[str, Any]:
        return {
            "a": self.a.name,
            "b": self.b.name,
            "items": len(self.pairs),
            "changed": [change.what for change in self.changes],
            "changes": {change.what: change for change in self.changes},
            "served": {"a": self.a.served(), "b": self.b.served()},
            "usage": dict(zip("ab", map(asdict, self.spending), strict=True)),
            **findings_json(self.findings),
        }

    def judged_json(
        self, verdict: str, passed: bool, fixed: list[Pair], broken: list[Pair], findings: list[Finding]
    ) -> dict[str, Any]:
        """What every comparison with a verdict begins with."""
        judgement = {"verdict": verdict, "passed": passed, "fixed": len(fixed), "broken": len(broken)}
        return judgement | self.as_json() | findings_json(findings)


def find_partners(a: Run, b: Run) -> Partners:
    """For each of B's positions, A's. Refuses runs that can't be compared; B need not have replies yet."""
    forms_a, forms_b = ({label_form(label): label for label in run.experiment.labels} for run in (a, b))
    if differing := sorted((forms_a | forms_b)[form] for form in forms_a.keys() ^ forms_b.keys()):
        raise InputError(
            tr(
                "The runs have different labels: only one of them has {labels}. To read {run} with today's labels, "
                "add an alias for each that was renamed, and then: {command}",
                labels=listing(differing),
                run=a.name,
                command=command_on("rescore", a.folder, more=["EXP"]),
            )
        )
    partners = pair(a.items, b.items, by_id=same_id_column(a.info.dataset.id_column, b.info.dataset.id_column))
    # A limited run can't be expected to cover the other.
    sizes = [len(run.items) for run in (a, b) if run.limited] or [max(len(a.items), len(b.items))]
    if 2 * len(partners) < min(sizes):
        raise InputError(
            tr(
                "The runs share only {shared:,} of {posts:,} posts: an overlap under half is too little to compare. "
                "Run both prompts on the same dataset.",
                shared=len(partners),
                posts=min(sizes),
            )
        )
    return partners


def pair_posts(a: Run, b: Run, partners: Partners) -> Sequence[Pair]:
    spelling = {label: b.experiment.label_set.find(label) for label in a.experiment.labels}
    respelt = any(old != new for old, new in spelling.items())

    def paired(row: int) -> Pair:
        post, other = a.posts[partners.left.item(row)], b.posts[partners.right.item(row)]
        item = other.item
        if respelt:
            post = Post(item, tuple(replace(r, predicted=spelling.get(r.predicted or "")) for r in post.records))
        return post if post.item is item else Post(item, post.records), other

    pairs = View(paired, range(len(partners)))
    return list(pairs) if isinstance(b, ScoredRun) else pairs


def match(a: Run, b: Run) -> Matched:
    a.require_complete()
    b.require_complete()
    (a, b), read_again = read_alike([a, b])
    partners = find_partners(a, b)
    pairs = pair_posts(a, b, partners)
    in_setup = setup_changes(a.info, b.info)
    changes, dataset = in_setup + served_change(a, b), dataset_change(a, b, partners)
    edited = any(change.what in IN_REQUESTS for change in in_setup)
    changed_requests = View(int, np.flatnonzero(_asked_otherwise(a, b, partners, edited)))
    if changed_requests and not edited:
        changes.append(CellsEdited("requests", len(changed_requests)))
    findings = list(dict.fromkeys(read_again + findings_on(a) + findings_on(b))) + picked_from_grid(a, b)
    if dataset.change:
        changes.append(dataset.change)
        findings.append(DatasetsDiffer(len(pairs), isinstance(b, ScoredRun)))
    if same := int(share_a_reply(a, b, partners).sum()):
        findings.append(SameReplies(same, len(pairs)))
    if imported := tuple(dict.fromkeys(run.name for run in (a, b) if isinstance(run, ImportedRun))):
        findings.append(SetupUnknown(imported))
    unpaired = pick(b.posts, single(len(b.items), partners.right))
    return Matched(a, b, pairs, unpaired, changes, dataset, findings, partners, changed_requests)


def _columns(name: str, a: Run, b: Run, partners: Partners) -> tuple[Ints, Ints]:
    """Pairs by the repeats that both runs have: a column of A's records, and of B's. It is 0 with no record."""
    repeats = min(a.experiment.repeats, b.experiment.repeats)

    def column(run: Run, positions: Ints) -> Ints:
        return np.append(run.records.column(name), 0)[run.places[positions, :repeats]]

    return column(a, partners.left), column(b, partners.right)


def _asked_otherwise(a: Run, b: Run, partners: Partners, if_unknown: bool) -> Bools:
    old, new = (hashes[:, 0] for hashes in _columns("request", a, b, partners))
    return np.where((old != 0) & (new != 0), old != new, if_unknown)


def share_a_reply(a: Run, b: Run, partners: Partners) -> Bools:
    """For each pair, whether one answer of the model stands in both runs."""
    old, new = _columns("receipt", a, b, partners)
    return np.asarray(((old != 0) & (old == new)).any(axis=1))
