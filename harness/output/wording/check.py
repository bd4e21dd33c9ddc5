"""The findings of `check` and `accept` in words."""

from harness.analysis import baseline, grading, nightly
from harness.language import joined, tr, trn
from harness.output.wording import glossary
from harness.output.wording.cause import cause_sentences
from harness.output.wording.figures import money
from harness.output.wording.findings import sentence, some_of
from harness.run.cost import spending
from harness.text import excerpt, listing


def cause_of(check: nightly.Check) -> str:
    return sentence(check.cause)


def control_facts(check: nightly.Check) -> list[str]:
    """What measuring the cause cost, on top of the night's own run."""
    if check.control is None:
        return []
    spent = spending(check.control)
    if spent.spent is None:
        return [
            trn(
                "Measuring the cause took {n:,} more request.",
                "Measuring the cause took {n:,} more requests.",
                spent.requests,
            )
        ]
    return [
        trn(
            "Measuring the cause took {n:,} more request, for {cost}.",
            "Measuring the cause took {n:,} more requests, for {cost}.",
            spent.requests,
            cost=money(spent.spent, spent.currency),
        )
    ]


@sentence.register
def _cause(found: nightly.Cause) -> str:
    return joined(cause_sentences(found))


@sentence.register
def _second_look(found: nightly.SecondLook) -> str:
    return tr(
        "The first pass leaned toward a regression, so the verdict rests on a second look: {repeats} replies a post.",
        repeats=found.repeats,
    )


@sentence.register
def _only_floors(_: nightly.OnlyFloors) -> str:
    return tr("No drop could have counted on these posts, so only the floors were really checked.")


@sentence.register
def _posts_removed(found: grading.PostsRemoved) -> str:
    examples = some_of(found.examples, found.posts)
    return trn("{n:,} post removed: {examples}", "{n:,} posts removed: {examples}", found.posts, examples=examples)


@sentence.register
def _posts_not_asked(found: grading.PostsNotAsked) -> str:
    return tr("Only {asked:,} of {posts:,} posts were asked.", **vars(found))


@sentence.register
def _gold_changed(found: grading.GoldChanged) -> str:
    return trn(
        "{n:,} gold label changed: {examples}",
        "{n:,} gold labels changed, such as: {examples}",
        found.posts,
        examples="; ".join(f"{excerpt(text)} ({old} → {new})" for text, old, new in found.examples),
    )


@sentence.register
def _read_differently(found: grading.ReadDifferently) -> str:
    return tr("Replies are read differently: {before} → {after}", **vars(found))


@sentence.register
def _alpha_lowered(found: grading.AlphaLowered) -> str:
    return tr("Gate loosened: alpha {before:g} → {after:g}, so a drop needs more evidence.", **vars(found))


@sentence.register
def _tolerance_raised(found: grading.ToleranceRaised) -> str:
    return tr("Gate loosened: tolerance {before:g} → {after:g}.", **vars(found))


@sentence.register
def _no_longer_gated(found: grading.NoLongerGated) -> str:
    return tr("Gate loosened: no longer gated: {metrics}.", metrics=listing(found.metrics))


@sentence.register
def _floor_lowered(found: grading.FloorLowered) -> str:
    if found.after is None:
        return tr("Gate loosened: the floor of {before:g} on {metric} was removed.", **vars(found))
    return tr("Gate loosened: the floor on {metric} fell from {before:g} to {after:g}.", **vars(found))


@sentence.register
def _floor_in_doubt(found: baseline.FloorInDoubt) -> str:
    if found.missed:
        return tr("The run misses the floor of {floor:g} on {metric}, with {value:.3f}.", **vars(found))
    return tr(
        "The floor of {floor:g} on {metric} is inside this run's interval ({low:.3f} to {high:.3f}), so some nights "
        "may miss it by chance.",
        low=found.interval[0],
        high=found.interval[1],
        **vars(found),
    )


@sentence.register
def _may_be_lucky(found: baseline.MayBeLucky) -> str:
    if found.few_repeats:
        return tr(
            "A baseline's luck recurs every night, so pin a fresh run, not the best of several, and give it three "
            "repeats. `harness accept EXP` does both."
        )
    return tr("A baseline's luck recurs every night, so pin a fresh run, not the best of several.")


@sentence.register
def _never_right(found: baseline.NeverRight) -> str:
    return tr("The run gets no post of {labels} right, so no check can see a fall there.", labels=listing(found.labels))


@sentence.register
def _too_few_to_fail(found: baseline.TooFewToFail) -> str:
    return trn(
        "Under this gate no drop on {n:,} post can count, so `check` can judge floors only. Label more posts.",
        "Under this gate no drop on {n:,} posts can count, so `check` can judge floors only. Label more posts.",
        found.posts,
    )


@sentence.register
def _lowers_the_bar(found: baseline.LowersTheBar) -> str:
    return tr(
        "The run is worse than the baseline that it replaces ({old}) in {metrics}, so that drop will pass from now on.",
        old=found.old_baseline,
        metrics=listing(map(glossary.metric, found.metrics), 3),
    )
