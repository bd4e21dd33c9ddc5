"""A run in words, the same in the terminal, the reports and the summaries for CI."""

from urllib.parse import urlsplit

from harness.analysis.slices import GATHERED
from harness.analysis.summary import NO_LABEL, Confusion, Summary
from harness.inputs.periods import UNREADABLE, period_in
from harness.inputs.providers import BUILTIN, PRESETS
from harness.language import later, tr, trn
from harness.output.wording.figures import interval, money, seconds
from harness.output.wording.glossary import status
from harness.run.cost import Spending, batched_replies
from harness.run.location import is_baseline
from harness.run.types import Run
from harness.text import labelled, listing

_SPECIAL_SLICES = {"": later("(blank)"), UNREADABLE: later("(unreadable)"), GATHERED: later("(all others)")}


def title_of(run: Run) -> str:
    return tr("the baseline ({run})", run=run.name) if is_baseline(run.folder) else run.name


def model_of(run: Run) -> str:
    model = run.experiment.model
    if model is None:
        return tr("predictions from a file")
    if model.is_function:
        return tr("{name} (Python function)", name=model.name)
    source = model.provider or urlsplit(model.base_url or "").netloc
    return tr("{model} ({source})", model=model.name, source=tr("builtin, no LLM") if source == BUILTIN else source)


def public_model(run: Run) -> str:
    """As `model_of`, for what is published: a server that is known only by its address goes unnamed."""
    model = run.experiment.model
    return str(model.name) if model and model.base_url and not model.provider else model_of(run)


def setup_of(run: Run) -> str:
    prompt, model = run.experiment.prompt, model_of(run)
    return tr("{prompt} with {model}", prompt=prompt, model=model) if prompt else model


def size_of(run: Run) -> str:
    posts, repeats = trn("{n:,} post", "{n:,} posts", len(run.items)), run.experiment.repeats
    return tr("{posts} × {n} repeats", posts=posts, n=repeats) if repeats > 1 else posts


def status_counts(run: Run) -> str:
    """A request that was never sent, or that waits in a batch, counts under `failed` but has not failed."""
    counts = [status_count(name, run.counts[name]) for name in ("ok", "unparsed", "refused")]
    missing = run.counts["failed"]
    return listing([*counts, tr("{n:,} with no answer yet", n=missing) if missing else status_count("failed", 0)])


def status_count(name: str, count: int) -> str:
    return tr("{n:,} {status}", n=count, status=status(name))


def trend_name(experiment: str, model: str | None) -> str:
    name = tr("{experiment} with {model}", experiment=experiment, model=model or tr("imported predictions"))
    return tr("{name} (no LLM)", name=name) if model == PRESETS[BUILTIN].model else name


def slice_name(column: str, value: str) -> str:
    period = period_in(column)
    return labelled(period.column if period else column, slice_value(value))


def slice_value(value: str) -> str:
    return tr(_SPECIAL_SLICES[value]) if value in _SPECIAL_SLICES else value


def confusion_sentence(confusion: Confusion, repeats: int) -> str:
    counts = {"count": confusion.count, "total": confusion.of, "gold": confusion.gold}
    if repeats == 1:
        these = tr("{count:,} of {total:,} {gold} posts", **counts)
    else:
        these = tr("{count:,} of {total:,} {gold} replies", **counts)
    unparsed, refused = NO_LABEL
    if confusion.outcome == unparsed:
        return tr("{these} named no label", these=these)
    if confusion.outcome == refused:
        return tr("{these} were refused", these=these)
    return tr("{these} went to {label}", these=these, label=confusion.outcome)


def incomplete_sentence(run: Run) -> str:
    return tr("No scores: {n:,} requests have no answer, and the rest are no fair sample.", n=run.counts["failed"])


def noise_sentence(summary: Summary) -> str:
    accuracies = summary.accuracy_by_repeat
    ends = min(accuracies), max(accuracies)
    return trn(
        "{n:,} unstable post; accuracy ran from {range} over the repeats",
        "{n:,} unstable posts; accuracy ran from {range} over the repeats",
        len(summary.unstable),
        range=interval(ends),
    )


def spending_facts(run: Run, spending: Spending) -> dict[str, str]:
    """By heading: Replies, Tokens, Cost and Latency, where there is something to say."""
    if not (run.experiment.model and run.experiment.model.base_url):
        return {}
    replies = tr("{asked:,} asked for, {cached:,} cached", asked=spending.requests, cached=spending.cached)
    if batched := batched_replies(run):
        replies = tr("{replies}, {n:,} at a batch's price", replies=replies, n=batched)
    if spending.duplicates:
        replies = tr("{replies}, {n:,} shared with a duplicate", replies=replies, n=spending.duplicates)
    facts = {tr("Replies"): replies}
    if (tokens := spending.tokens) and tokens.input + tokens.output:
        used = tr(
            "{input:,} in ({cached:,} prefix-cached), {output:,} out",
            input=tokens.input,
            cached=tokens.cached_input,
            output=tokens.output,
        )
        facts[tr("Tokens")] = _at_least(used, spending)
    facts[tr("Cost")] = _cost(spending)
    if spending.latency:
        facts[tr("Latency")] = listing(f"{name} {seconds(value)}" for name, value in spending.latency.items())
    return facts


def _cost(spending: Spending) -> str:
    if spending.currency is None:
        return tr("unknown (model.prices has no entry for this model)")
    if spending.spent is None:
        return tr("unknown (the server gave no token counts)")
    spent, rate = (money(amount, spending.currency) for amount in (spending.spent, spending.per_1000_posts))
    return _at_least(tr("{spent} spent; {rate} per 1,000 posts", spent=spent, rate=rate), spending)


def _at_least(amount: str, spending: Spending) -> str:
    return tr("at least {amount}", amount=amount) if spending.unmetered else amount
