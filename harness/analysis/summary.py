"""What one run shows."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.analysis.confidence import Confidence, confidence_in, outside_schema
from harness.analysis.findings import (
    EXAMPLES,
    CutOff,
    Finding,
    Limited,
    NoLlm,
    PostsInPrompt,
    ServersTemperature,
    SeveralModels,
    findings_json,
)
from harness.analysis.kept import KeptField, kept_fields
from harness.analysis.readers import TwoReaders
from harness.analysis.served import served_models
from harness.analysis.shares import GoldSample, Shares, count_shares
from harness.analysis.slices import Slicing, slice_findings, slice_items
from harness.analysis.unparsed import advice_on
from harness.inputs.providers import BUILTIN
from harness.lazy import View
from harness.run.cost import Spending, batched_replies, spending
from harness.run.info import FORMAT
from harness.run.posts import Post
from harness.run.records import Record
from harness.run.types import CorpusRun, Run, ScoredRun, scored
from harness.scoring.arrays import commonest, hashes
from harness.scoring.scores import Scores, score

NO_LABEL = ("(unparsed)", "(refused)")
"""The confusion matrix's columns after the labels."""


@dataclass(frozen=True)
class Confusion:
    gold: str
    outcome: str
    count: int
    of: int
    """How many replies that gold label has."""


@dataclass(frozen=True)
class Slice:
    column: str
    value: str
    posts: int
    scores: Scores


@dataclass(frozen=True, repr=False)
class Summary:
    run: Run
    spending: Spending
    scores: Scores | None
    """None for an incomplete run, whose answered posts are no fair sample, and for an unlabelled one."""
    slices: list[Slice]
    shares: Shares | None
    """Of a complete run of `predict`."""
    about_slices: Sequence[Finding] = ()

    def __repr__(self) -> str:
        return f"<Summary {self.name!r}, {self.status}, counts={self.counts}, scores={self.scores!r}>"

    @property
    def name(self) -> str:
        return self.run.name

    @property
    def status(self) -> str:
        return "complete" if self.run.complete else "incomplete"

    @property
    def counts(self) -> dict[str, int]:
        return self.run.counts

    @property
    def metrics(self) -> dict[str, float]:
        return self.scores.metrics if self.scores else {}

    @cached_property
    def findings(self) -> list[Finding]:
        model = self.run.experiment.model
        is_left_to_server = model and model.base_url and "temperature" not in model.params
        found = [*findings_on(self.run), *advice_on(self.run), *self.about_slices, *outside_schema(self.run)]
        if self.confidence and self.confidence.missing:
            found.append(self.confidence.missing)
        return found + [ServersTemperature()] * bool(is_left_to_server)

    @cached_property
    def confidence(self) -> Confidence | None:
        """Of a complete run whose experiment has `confidence`."""
        if not (self.run.experiment.confidence and self.run.complete):
            return None
        return confidence_in(self.run, self.scores.intervals["accuracy"] if self.scores else None)

    @cached_property
    def kept(self) -> list[KeptField]:
        return kept_fields(self.run) if self.run.complete else []

    @cached_property
    def cells(self) -> dict[tuple[str, str], Confusion]:
        """The confusion matrix's cells that are not zero, the diagonal too, by gold label and outcome."""
        if self.scores is None:
            return {}
        labels, matrix = self.scores.labels, self.scores.confusion
        outcomes, totals = (*labels, *NO_LABEL), matrix.sum(axis=1)
        found = (Confusion(labels[r], outcomes[c], int(matrix[r, c]), int(totals[r])) for r, c in np.argwhere(matrix))
        return {(cell.gold, cell.outcome): cell for cell in found}

    @cached_property
    def confusions(self) -> list[Confusion]:
        """The mistakes, largest first."""
        found = (cell for cell in self.cells.values() if cell.gold != cell.outcome)
        return sorted(found, key=lambda confusion: (-confusion.count, confusion.of))

    @cached_property
    def mistakes(self) -> list[Post]:
        return [post for post in self.run.posts if not post.right] if self.scores else []

    @cached_property
    def unstable(self) -> list[Post]:
        """The posts whose repeats did not all get the same answer."""
        return [post for post in self.run.posts if post.unstable] if self.scores else []

    @property
    def accuracy_by_repeat(self) -> list[float]:
        """How far these differ is the model's own noise."""
        posts, repeats = self.run.posts, range(self.run.experiment.repeats if self.scores else 0)
        return [sum(post.records[n].predicted == post.item.gold for post in posts) / len(posts) for n in repeats]

    @cached_property
    def problems(self) -> Sequence[tuple[str, str, int]]:
        """The status, the reply or error, and how often it came, for replies with no label. Commonest first."""

        def problem(record: Record) -> tuple[str, str]:
            return record.status, record.reply.error or record.reply.text.strip()

        records = self.run.replies(lambda kind: kind.status != "ok")
        firsts, counts = commonest(hashes(map(problem, records)))
        return View(lambda n: (*problem(records[firsts.item(n)]), counts.item(n)), range(len(firsts)))

    def as_json(self) -> dict[str, Any]:
        run, model = self.run, self.run.experiment.model
        result: dict[str, Any] = {
            "run": run.name,
            "status": self.status,
            "counts": self.counts,
            "metrics": self.metrics,
            "format": FORMAT,
            "version": run.info.version,
            "experiment": run.experiment.name,
            "repeats": run.experiment.repeats,
            "limited": run.limited,
            "model": model and model.name,
            "served": run.served(),
            **findings_json(self.findings),
            "usage": asdict(self.spending),
            "batched": batched_replies(run),
            "extra_requests": len(run.overhead),
        }
        if scores := self.scores:
            result |= {
                "intervals": scores.intervals,
                "undefined": sorted(scores.undefined),
                "majority": {"label": scores.majority_label, "accuracy": scores.majority_accuracy},
                "labels": {label: asdict(counts) for label, counts in scores.counts.items()},
                "confusion": {
                    "rows": scores.labels,
                    "columns": [*scores.labels, *NO_LABEL],
                    "counts": scores.confusion.tolist(),
                },
                "unstable": [post.item.id for post in self.unstable],
                "slices": [
                    {"column": s.column, "value": s.value, "items": s.posts, "metrics": s.scores.metrics}
                    for s in self.slices
                ],
            }
        if self.confidence:
            result["confidence"] = self.confidence.as_json()
        if self.kept:
            result["kept"] = {field.name: field.as_json() for field in self.kept}
        return result | (self.shares.as_json() if self.shares else {})


def summarise(run: Run) -> Summary:
    if not run.complete:
        return Summary(run, spending(run), None, [], None)
    slicings = slice_items(run.items, run.info.dataset.slices)
    if isinstance(run, CorpusRun):
        return Summary(run, spending(run), None, [], _corpus_shares(run, slicings), slice_findings(slicings))
    answers = scored(run).answers
    slices = [
        Slice(each.column, value, len(rows), score(answers.take(rows)))
        for each in slicings
        for value, rows in each.rows()
    ]
    return Summary(run, spending(run), score(answers), slices, None, slice_findings(slicings))


def _corpus_shares(run: CorpusRun, slicings: list[Slicing]) -> Shares:
    labels, sample = run.experiment.labels, None
    code = {label: index for index, label in enumerate(labels)}
    if correction := run.job.correction:
        gold = {row: code[correction.gold[item.id]] for row, item in enumerate(run.items) if item.id in correction.gold}
        sample = GoldSample(np.array(list(gold)), np.array(list(gold.values())), correction)
    return count_shares(labels, run.outcomes[:, 0], slicings, sample, run.info.dataset.empty)


def findings_on(run: Run) -> list[Finding]:
    """What a reader must know before quoting the run's numbers."""
    findings: list[Finding] = []
    if run.experiment.model and run.experiment.model.provider == BUILTIN:
        findings.append(NoLlm())
    if len(run.models) > 1:
        findings.append(SeveralModels(run.name, served_models(run)))
    if cut_off := sum(n for kind, n in run.kinds.items() if kind.status == "unparsed" and kind.ending == "cut_off"):
        findings.append(CutOff(run.name, cut_off))
    if len(run.info.readers) > 1:
        findings.append(TwoReaders(run.name))
    if run.limited:
        findings.append(Limited(run.name, len(run.items), run.info.dataset.posts))
    if isinstance(run, ScoredRun) and (quoted := run.quoted):
        findings.append(PostsInPrompt(run.name, len(quoted), tuple(item.text for item in quoted[:EXAMPLES])))
    return findings
