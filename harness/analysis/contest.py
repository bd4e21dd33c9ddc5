"""Several runs lined up on the posts that they all share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.analysis.changes import dataset_change
from harness.analysis.findings import Finding, Limited
from harness.analysis.matching import find_partners, pair_posts
from harness.analysis.pairing import Partners
from harness.analysis.summary import findings_on
from harness.errors import InputError
from harness.language import tr
from harness.run.posts import Post, answers_of_each
from harness.run.types import Run, scored
from harness.scoring.answers import Answers


@dataclass(frozen=True)
class SharedPostsOnly(Finding):
    code = "shared_posts_only"
    shared: int
    most: int
    """How many posts the largest of their datasets has."""


@dataclass(frozen=True)
class NewestGold(Finding):
    """The runs disagree on some gold labels, so those of the newest run count for all."""

    code = "newest_gold"
    run: str
    posts: int


@dataclass(frozen=True)
class Contest:
    labels: tuple[str, ...]
    posts: list[list[Post]]
    """For each run, the shared posts as it answered them. All carry the newest run's items, and so its gold labels."""
    findings: list[Finding]

    @cached_property
    def answers(self) -> list[Answers]:
        return answers_of_each(self.posts, self.labels)


def line_up(runs: Sequence[Run]) -> Contest:
    for run in runs:
        scored(run).require_complete()
    newest, partners = _newest(runs), shared_posts(runs)
    shared, posts, relabelled = partners[0], [], set()
    for run, found in zip(runs, partners, strict=True):
        posts.append([post for post, _ in pair_posts(run, newest, found)])
        relabelled |= {text for text, _, _ in dataset_change(run, newest, found).relabelled}
    of_runs = (finding for run in runs for finding in findings_on(run) if not isinstance(finding, Limited))
    findings = list(dict.fromkeys(of_runs))
    if len(shared) < (offered := max(run.info.dataset.posts for run in runs)):
        findings.append(SharedPostsOnly(len(shared), offered))
    if relabelled:
        findings.append(NewestGold(newest.name, len(relabelled)))
    return Contest(newest.experiment.labels, posts, findings)


def shared_posts(runs: Sequence[Run]) -> list[Partners]:
    """For each run, where it has the posts that all have, by their positions in the newest. It needs no replies.

    It refuses runs that can't be ranked together, and names the one at fault.
    """
    newest = _newest(runs)
    partners = {index: _partners(run, newest) for index, run in enumerate(runs)}
    shared = set(partners[0]).intersection(*partners.values())
    # A limited run can't be expected to cover the others.
    expected = min((len(run.items) for run in runs if run.limited), default=max(len(run.items) for run in runs))
    if 2 * len(shared) < expected:
        raise InputError(
            tr(
                "The runs share only {shared:,} of {expected:,} posts: an overlap under half is too little to rank "
                "them. Leave out {run}, which shares the fewest, or run it on the same dataset.",
                shared=len(shared),
                expected=expected,
                run=runs[min(partners, key=lambda index: len(partners[index]))].name,
            )
        )
    return [found.only(shared) for found in partners.values()]


def _newest(runs: Sequence[Run]) -> Run:
    return max(runs, key=lambda run: run.info.created)


def _partners(run: Run, newest: Run) -> Partners:
    try:
        return find_partners(run, newest)
    except InputError as error:
        message = tr("{run} can't be ranked with {other}. {cause}", run=run.name, other=newest.name, cause=error)
        raise InputError(message) from None
