"""A night's run against the baseline."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from harness.analysis.cause import (
    CauseCode,
    Evidence,
    Part,
    failed_metrics,
    find_causes,
    newly_refused,
    rules_for_steps,
)
from harness.analysis.changes import OtherModelServed, parsing_of
from harness.analysis.comparison import Comparison
from harness.analysis.findings import Finding, findings_json
from harness.analysis.gate import Rules, all_unparsed, measure_floors
from harness.analysis.grading import easier_grading
from harness.analysis.history import History
from harness.analysis.matching import Matched, find_partners, pair_posts, share_a_reply
from harness.analysis.readers import read_alike
from harness.errors import InputError
from harness.inputs.experiment import Gate
from harness.inputs.providers import BUILTIN
from harness.language import tr
from harness.run.cost import spending
from harness.run.posts import Post, answers_of
from harness.run.records import Record, reader_of
from harness.run.types import Run, scored
from harness.scoring.answers import Answers
from harness.scoring.scores import score


@dataclass(frozen=True)
class SecondLook(Finding):
    code = "second_look"
    first_repeats: int
    repeats: int


@dataclass(frozen=True)
class OnlyFloors(Finding):
    """The posts are too few for any drop to count, so only a floor could have failed."""

    code = "only_floors"


@dataclass(frozen=True)
class NoControl:
    """Why the baseline's requests were not asked again."""

    reason: Literal["failed", "stored_run", "imported", "not_stored", "other_endpoint"]
    error: str = ""


@dataclass(frozen=True)
class Cause(Finding):
    """Why the night failed. For one that passed, only what has changed since the baseline."""

    code = "cause"
    changed: tuple[str, ...]
    served_before: tuple[str, ...]
    served_now: tuple[str, ...]
    causes: tuple[Part, ...] = ()
    ruled_out: tuple[Part, ...] = ()
    """The steps that were measured and do not explain the fall."""
    controlled: bool = False
    """Whether the baseline's requests were asked again."""
    refused: int = 0
    """How many posts are newly refused."""
    refused_for_our_edit: bool = False
    no_control: NoControl | None = None


@dataclass(frozen=True, repr=False)
class Check:
    comparison: Comparison
    eased: list[Finding]
    """Posts removed, gold labels changed and the gate loosened since the baseline."""
    cause: Cause
    findings: list[Finding]
    control: Run | None
    """The baseline's requests as they were asked again tonight."""
    history: History = field(default_factory=lambda: History([]))
    """The experiment's runs, this one included."""

    @property
    def verdict(self) -> str:
        return self.comparison.verdict

    @property
    def passed(self) -> bool:
        return self.comparison.passed

    def as_json(self) -> dict[str, Any]:
        return self.comparison.as_json() | {
            **findings_json(self.findings),
            "run": self.comparison.runs.b.name,
            "second_look": any(isinstance(finding, SecondLook) for finding in self.findings),
            "cause": self.cause,
            "causes": [asdict(part) for part in self.cause.causes],
            "ruled_out": [asdict(part) for part in self.cause.ruled_out],
            "control": self.control and {"folder": self.control.folder, "usage": asdict(spending(self.control))},
            "since_baseline": self.eased,
            "since_baseline_findings": [finding.as_json() for finding in self.eased],
        }


def rules_of(runs: Matched, gate: Gate) -> Rules:
    return Rules.of_night(gate, same_requests=runs.same_requests)


def require_could_fail(baseline: Run, run: Run, gate: Gate) -> list[Finding]:
    """Refuses a check that even the worst model would pass. The run need have no replies yet."""
    if (baseline.name, baseline.info.created) == (run.name, run.info.created):
        raise InputError(
            tr("{run} is the baseline itself, so the check could not fail. Name another --run.", run=run.name)
        )
    if _is_builtin(baseline) and not _is_builtin(run):
        raise InputError(
            tr(
                "The baseline {run} was made by builtin, which is no LLM. Even a broken model may beat it, so the "
                "check could not fail. Pin a real one with: harness accept EXP",
                run=baseline.name,
            )
        )
    (baseline, run), _ = read_alike([baseline, run])
    partners = find_partners(baseline, run)
    pairs = pair_posts(baseline, run, partners)
    before = answers_of([a for a, _ in pairs], run.experiment.labels)
    # A stored reply can't get worse, unless it is read in another way.
    reread = parsing_of(baseline.experiment) != parsing_of(run.experiment)
    fresh = ~share_a_reply(baseline, run, partners) | reread
    rules, worst = Rules.of_night(gate, same_requests=True), all_unparsed(before, fresh)
    if rules.could_see_a_drop(before, worst):
        return []
    if any(floor.missed for floor in measure_floors(rules.floors, worst)):
        return [OnlyFloors()]
    if not fresh.all():
        raise InputError(
            tr(
                "For {same:,} of {posts:,} posts, {run} holds the very same reply as the baseline, so the check could "
                "not fail. Leave out --run, or make the run with --fresh.",
                same=int((~fresh).sum()),
                posts=len(pairs),
                run=run.name,
            )
        )
    raise InputError(
        tr(
            "This check could not fail: the baseline has {right:,} of these {posts:,} posts right, and even losing "
            "them all would not count at alpha {alpha:g} with a tolerance of {tolerance:g}. Ask about more posts, or "
            "pin a better baseline with: harness accept EXP",
            right=sum(a.right for a, _ in pairs),
            posts=len(pairs),
            alpha=rules.alpha,
            tolerance=rules.tolerance,
        )
    )


def _is_builtin(run: Run) -> bool:
    return run.experiment.model is not None and run.experiment.model.provider == BUILTIN


def judged(comparison: Comparison, gate: Gate, findings: list[Finding], control: Run | NoControl | None) -> Check:
    runs = comparison.runs
    changed = tuple(change.what for change in runs.changes if not isinstance(change, OtherModelServed))
    cause = Cause(changed, tuple(runs.a.served()), tuple(runs.b.served()))
    if not comparison.passed:
        cause = _measured(cause, comparison, control)
    eased = easier_grading(runs.a, runs.b, runs.dataset, gate)
    return Check(
        comparison, eased, cause, comparison.findings + findings, control if isinstance(control, Run) else None
    )


def control_leans(comparison: Comparison, control: Run) -> bool:
    """Whether the control's first pass hints at drift, which more repeats should then confirm."""
    evidence = _evidence(comparison.runs, control)
    assert evidence.control is not None
    failed = failed_metrics(comparison.result.dropped, comparison.floors_missed)
    return rules_for_steps(comparison.gate, failed).leans_to_regression(evidence.baseline, evidence.control)


def _measured(cause: Cause, comparison: Comparison, control: Run | NoControl | None) -> Cause:
    runs, asked = comparison.runs, control if isinstance(control, Run) else None
    evidence = _evidence(runs, asked)
    causes, others = find_causes(evidence, comparison.gate, comparison.result.dropped, comparison.floors_missed)
    renamed: dict[CauseCode, CauseCode] = {}
    if asked:
        cause = replace(cause, controlled=True, served_now=tuple(asked.served()))
    # A fingerprint changes with the vendor's servers too, so only a new name is another model.
    before, now = runs.a.models.keys(), (asked or runs.b).models.keys()
    if before and now and before != now:
        renamed["drift"] = "served_model"
    if isinstance(control, NoControl) and not evidence.same_requests:
        cause = replace(cause, no_control=control)
        # The old model's drift is beside the point once we have left it. Otherwise the fall may be either's.
        renamed["requests"] = "requests" if control.reason == "other_endpoint" else "unknown"
    refused = newly_refused(evidence.baseline, evidence.tonight).any(axis=1)
    if evidence.control is not None:
        also_in_control = newly_refused(evidence.baseline, evidence.control).any(axis=1)
        cause = replace(cause, refused_for_our_edit=bool(2 * (refused & also_in_control).sum() < refused.sum()))
    return replace(
        cause,
        causes=tuple(replace(part, code=renamed.get(part.code, part.code)) for part in causes),
        ruled_out=tuple(part for part in others if not (cause.no_control and part.code == "requests")),
        refused=int(refused.sum()),
    )


def _evidence(runs: Matched, control: Run | None) -> Evidence:
    baseline, tonight = runs.answers
    labels, old = runs.b.experiment.labels, runs.a.experiment
    evidence = Evidence(baseline, tonight, same_requests=runs.setup_known and not runs.changed_requests)
    posts = [post for _, post in runs.pairs]
    if parsing_of(old) != parsing_of(runs.b.experiment):
        evidence = replace(evidence, old_reading=_as_the_baseline_read(posts, runs))
    if control is not None:
        # Where the request is the same tonight, tonight's replies are the control.
        repeats = range(control.experiment.repeats)
        mixed = [Post(post.item, tuple(post.records[n % len(post.records)] for n in repeats)) for post in posts]
        for row, post in zip(runs.changed_requests, control.posts, strict=True):
            mixed[row] = Post(mixed[row].item, post.records)
        evidence = replace(evidence, control=_as_the_baseline_read(mixed, runs))
    if runs.dataset.relabelled:
        find, code = runs.b.experiment.label_set.find, {label: index for index, label in enumerate(labels)}
        gold = [code[find(runs.a.items[position].gold or "") or ""] for position in runs.positions]
        evidence = replace(evidence, old_gold=np.array(gold))
    return replace(evidence, baseline_scores=score(scored(runs.a).answers, intervals=False).metrics)


def _as_the_baseline_read(posts: list[Post], runs: Matched) -> Answers:
    read, spell = reader_of(runs.a.experiment), runs.b.experiment.label_set.find

    def again(record: Record) -> Record:
        status, label = read(record.reply)
        return replace(record, status=status, predicted=label and spell(label))

    reread = [Post(post.item, tuple(map(again, post.records))) for post in posts]
    return answers_of(reread, runs.b.experiment.labels)
