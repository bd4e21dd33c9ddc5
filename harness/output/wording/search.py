"""The sentences of `improve`, which the terminal and the report share."""

from harness.analysis.comparison import Comparison
from harness.analysis.findings import Limited
from harness.language import later, tr, trn
from harness.output.wording import comparison as comparison_words
from harness.output.wording import figures
from harness.output.wording.findings import sentence, sentences
from harness.search.briefing import Mixup
from harness.search.candidate import CandidatePrompt
from harness.search.result import CopiesNotSearched, ExamplesNotHeld, FewerPostsSearched, Improvement
from harness.text import listing

_FATES = {
    "no_template": later("no template in the reply"),
    "cut_off": later("cut off"),
    "repeated": later("the same as an earlier one"),
    "too_long": later("too long"),
    "broken": later("does not render"),
    "adds_include": later("adds an include"),
    "adds_code": later("adds Jinja code"),
    "loses_variable": later("loses a variable"),
    "loses_label": later("loses a label"),
    "quotes_post": later("quotes a post"),
    "missed_aim": later("did not mend its aim"),
    "no_gain": later("no gain on the sample"),
    "outdone": later("another was kept first"),
    "unfinished": later("the search ended first"),
    "kept": later("kept"),
    "chosen": later("chosen"),
}
_STOPS = {
    "requests": later("It stopped when its requests ran out. --requests allows more."),
    "edits": later("It stopped when the editor had been asked as often as these --requests allow."),
    "budget": later("It stopped before going over the budget, part of which is kept for the held-out posts."),
    "no_mistakes": later("It stopped because no mistake was left among the posts searched on."),
    "no_progress": later("It stopped because many edits in a row brought no gain."),
    "editor": later("It stopped because the editor kept giving no usable template. --editor names another."),
}


def opening(posts: int, held_out: int, *, resumed: bool) -> str:
    if resumed:
        return tr("Going on with the search on {posts:,} posts, with {held:,} held out.", posts=posts, held=held_out)
    return tr("Searching on {posts:,} posts, with {held:,} held out.", posts=posts, held=held_out)


def kept_sentence(candidate: CandidatePrompt) -> str:
    return tr("Kept candidate {number}: {aim}", number=candidate.number, aim=aim(candidate.aim))


def aim(mixup: Mixup | None) -> str:
    if mixup is None or mixup.gold is None:
        return tr("replies that are no plain label")
    return tr("{gold} taken for {said}", gold=mixup.gold, said=mixup.said)


def fate(name: str) -> str:
    return tr(_FATES[name])


def search_headlines(result: Improvement) -> list[str]:
    if result.holdout is None:
        return [
            tr("No candidate beat the starting prompt, so no file was written, and the held-out posts stay unused.")
        ]
    old, new = (getattr(run.experiment, result.edited) for run in (result.holdout.runs.a, result.holdout.runs.b))
    return comparison_words.headlines(result.holdout, (old, new))


def judgement(result: Improvement) -> list[str]:
    """On what the verdict rests, and after no clear change, what it would have taken."""
    if result.holdout is None:
        return []
    said = [
        trn(
            "Judged on {n:,} held-out post that the editor never saw, in use {use} of it, at alpha {alpha:.2g}.",
            "Judged on {n:,} held-out posts that the editor never saw, in use {use} of them, at alpha {alpha:.2g}.",
            result.held_out,
            use=result.use,
            alpha=result.holdout.result.alpha,
        )
    ]
    if result.gain_needed is not None:
        said.append(
            tr(
                "They could have shown a gain of about {points:.1f} points of accuracy, or more.",
                points=100 * result.gain_needed,
            )
        )
    elif result.verdict == "no_clear_change":
        said.append(tr("They could not have shown any gain, not even that of a prompt with no mistakes."))
    return said


def notes(result: Improvement) -> list[str]:
    """That the held-out runs cover only a part of their file goes without saying."""
    of_runs = result.holdout.findings if result.holdout else ()
    return sentences([*result.findings, *(found for found in of_runs if not isinstance(found, Limited))])


def shown_metrics(comparison: Comparison) -> list[str]:
    """The headline metrics, and those that decided the verdict."""
    decisive = (*comparison.result.dropped[:3], *comparison.result.gained[:3])
    return list(dict.fromkeys(("macro_f1", "accuracy", *decisive)))


def held_out_runs(comparison: Comparison) -> str:
    return tr("The held-out runs are {a} and {b}.", a=comparison.runs.a.name, b=comparison.runs.b.name)


def settling() -> str:
    return tr("To settle it, run both prompts on a corpus, and label only posts on which they disagree:")


def search_facts(result: Improvement) -> list[str]:
    said = [
        trn(
            "The search had {n:,} candidate, and made {requests:,} requests about {posts:,} posts.",
            "The search had {n:,} candidates, and made {requests:,} requests about {posts:,} posts.",
            result.candidates,
            requests=result.requests,
            posts=result.posts,
        ),
        tr(_STOPS[result.found.stop]),
    ]
    if result.discarded:
        reasons = listing(
            (f"{fate(flaw)} ({count:,})" for flaw, count in result.discarded.items()), len(result.discarded)
        )
        said.append(tr("Discarded untried: {reasons}.", reasons=reasons))
        if 2 * sum(result.discarded.values()) > result.candidates and result.found.stop not in (
            "editor",
            "no_mistakes",
        ):
            said.append(tr("That is most of them, so a stronger model as --editor may do better."))
    if result.spent is not None:
        said.append(tr("Spent in all: {money}", money=figures.money(result.spent, result.currency)))
    return said


def cost_change(result: Improvement) -> str | None:
    if result.holdout is None or result.found.best is None:
        return None
    before, after = result.holdout.runs.spending
    if before.per_1000_posts is None or after.per_1000_posts is None:
        return tr(
            "The template went from {a:,} to {b:,} characters. What that costs takes model.prices and token counts.",
            a=len(result.first_template),
            b=len(result.found.best.template),
        )
    a, b = (figures.money(spent.per_1000_posts, spent.currency) for spent in (before, after))
    return tr("Cost of 1,000 posts: {a} → {b}", a=a, b=b)


@sentence.register
def _copies_left_out(found: CopiesNotSearched) -> str:
    return trn(
        "{n:,} row is a copy of a held-out post, so the search leaves it out.",
        "{n:,} rows are copies of held-out posts, so the search leaves them out.",
        found.posts,
    )


@sentence.register
def _examples_not_held(found: ExamplesNotHeld) -> str:
    return trn(
        "{n:,} post stands in the prompt, where the editor reads it, so it is not held out.",
        "{n:,} posts stand in the prompt, where the editor reads them, so they are not held out.",
        found.posts,
    )


@sentence.register
def _fewer_posts(found: FewerPostsSearched) -> str:
    return tr(
        "With so few requests, the search uses {posts:,} of the {available:,} posts that are not held out.",
        posts=found.posts,
        available=found.available,
    )
