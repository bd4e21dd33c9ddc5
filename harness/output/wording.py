"""Findings in words, the same in the terminal, the reports and the summaries for CI."""

from urllib.parse import urlsplit

from harness.analysis.comparison import Comparison, Movement, Shift
from harness.analysis.floors import Floor
from harness.analysis.sampling import SampledComparison
from harness.analysis.shares import Shares
from harness.analysis.summary import NO_LABEL, Confusion, Summary
from harness.inputs.providers import BUILTIN, PRESETS
from harness.run.cost import Spending
from harness.run.store import is_baseline
from harness.run.types import Run
from harness.scoring.scores import Scores
from harness.text import plural

Result = Comparison | SampledComparison | Movement

UNDEFINED = "* undefined: the denominator is zero, so it is given as 0."


def title_of(run: Run) -> str:
    return f"the baseline ({run.name})" if is_baseline(run.folder) else run.name


def model_of(run: Run) -> str:
    model = run.experiment.model
    if model is None:
        return "predictions from a file"
    source = "builtin, no LLM" if model.provider == BUILTIN else model.provider or urlsplit(model.base_url or "").netloc
    return f"{model.name} ({source})"


def setup_of(run: Run) -> str:
    return " with ".join(filter(None, (run.experiment.prompt, model_of(run))))


def size_of(run: Run) -> str:
    repeats = f" × {run.experiment.repeats} repeats" if run.experiment.repeats > 1 else ""
    return plural(len(run.items), "post") + repeats


def status_counts(run: Run) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in run.counts.items() if name != "items")


def trend_name(experiment: str, model: str | None) -> str:
    return f"{experiment} with {model or 'imported predictions'}" + " (no LLM)" * (model == PRESETS[BUILTIN].model)


def slice_name(column: str, value: str) -> str:
    return f"{column}: {value or '(blank)'}"


def number(value: float) -> str:
    return f"{value:.3f}"


def score(scores: Scores, name: str) -> str:
    return number(scores.metrics[name]) + ("*" if name in scores.undefined else "")


def signed(value: float) -> str:
    return f"{value:+.3f}" if round(value, 3) else "0.000"


def interval(ends: tuple[float, float] | None) -> str:
    return f"{ends[0]:.3f} to {ends[1]:.3f}" if ends else ""


def signed_interval(ends: tuple[float, float]) -> str:
    return f"{signed(ends[0])} to {signed(ends[1])}"


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def points(difference: float) -> str:
    return f"{abs(difference) * 100:.1f} points"


def money(amount: float | None, currency: str | None) -> str:
    if amount is None:
        return "unknown"
    return f"{amount:,.2f} {currency}" if amount >= 1 or not amount else f"{amount:#.2g} {currency}"


def verdict_sentence(result: Result) -> str:
    a, b = title_of(result.runs.a), title_of(result.runs.b)
    if isinstance(result, Movement):
        posts = len(result.runs.pairs)
        return (
            f"{result.moved:,} of {plural(posts, 'post')} ({result.moved / posts:.1%}) moved between {a} and "
            f"{b}; with no gold labels, that can't tell which is better."
        )
    if isinstance(result, SampledComparison):
        fell = rose = _move("accuracy", result.accuracy.delta)
        allowed = _allowed_drop({"accuracy": result.accuracy.ci[0]})
        too_few = len(result.labelled) < min(10, result.disagreements)
    else:
        fell, rose = (_moves(result, names) for names in (result.result.dropped, result.result.gained))
        allowed = _allowed_drop({name: result.metrics[name].ci[0] for name in result.result.gated})
        too_few = result.result.too_few
    return {
        "regressed": f"Regressed: {b} is worse than {a}, since {fell}, which is more than chance explains.",
        "improved": f"Improved: {b} is better than {a}, since {rose}, which is more than chance explains.",
        "mixed": f"Mixed: in {b}, {rose} but {fell} against {a}, so decide whether that trade is worth it.",
        "no_clear_change": (
            f"No clear change, but there are too few posts to tell {b} from {a}, so label more: {allowed}."
            if too_few
            else f"No clear change between {a} and {b}: {allowed}."
        ),
    }[result.verdict]


def _move(name: str, delta: float) -> str:
    return f"{name} {'rose' if delta > 0 else 'fell'} {points(delta)}"


def _moves(comparison: Comparison, names: tuple[str, ...]) -> str:
    """The headline if it moved, and the surest of the rest."""
    first = sorted(names, key=lambda name: name != "macro_f1")[:2]
    shown = " and ".join(_move(name, comparison.metrics[name].delta) for name in first)
    return shown + (f" (as did {plural(len(names) - 2, 'other metric')})" if len(names) > 2 else "")


def _allowed_drop(lowest: dict[str, float]) -> str:
    """For the first gated metric, and for the one that is least certain."""
    names = dict.fromkeys([next(iter(lowest)), min(lowest, key=lowest.__getitem__)])
    drops = [f"{points(lowest[name])} in {name}" for name in names if lowest[name] < 0]
    return f"the data still allows a drop of up to {' and '.join(drops)}" if drops else "a drop is unlikely"


def gate_sentence(comparison: Comparison) -> str:
    gated, tolerance = plural(len(comparison.result.gated), "gated metric"), comparison.gate.tolerance
    sentence = f"The verdict rests on p adj (one-sided, allowing for {gated}) at alpha {comparison.result.alpha:g}."
    return sentence + (f" A move of up to {points(tolerance)} does not count." if tolerance else "")


def sample_sentence(result: SampledComparison) -> str:
    return (
        f"The runs disagree on {result.disagreements:,} of {plural(len(result.runs.pairs), 'post')}. Of the "
        f"{len(result.labelled):,} labelled, B fixed {len(result.fixed):,} and broke {len(result.broken):,}."
    )


def floor_sentence(floor: Floor) -> str:
    # Enough digits that a missed floor never looks met.
    digits = next((n for n in range(3, 12) if round(floor.value, n) < floor.floor), 3)
    return f"Floor missed: {floor.metric} is {floor.value:.{digits}f}, under its floor of {floor.floor:g}."


def confusion_sentence(confusion: Confusion, repeats: int) -> str:
    unit = "posts" if repeats == 1 else "replies"
    fate = dict(zip(NO_LABEL, ("named no label", "were refused"), strict=True)).get(confusion.outcome)
    return f"{confusion.count:,} of {confusion.of:,} {confusion.gold} {unit} {fate or 'went to ' + confusion.outcome}"


def shift_sentence(shift: Shift) -> str:
    return f"{shift.gold} → {shift.outcome}: from {round(shift.a, 1):g} to {round(shift.b, 1):g}"


def incomplete_sentence(run: Run) -> str:
    return f"No scores: {run.counts['failed']:,} requests have no answer, and the rest are no fair sample."


def noise_sentence(summary: Summary) -> str:
    accuracies = summary.accuracy_by_repeat
    ends = min(accuracies), max(accuracies)
    return f"{plural(len(summary.unstable), 'unstable post')}; accuracy ran from {interval(ends)} over the repeats"


def share_facts(shares: Shares) -> list[str]:
    return [
        f"Outside the denominator: {plural(shares.empty, 'empty row')}.",
        f"Corrected with {plural(shares.sample, 'labelled post')}."
        if shares.sample
        else "Raw shares carry the model's mistakes; --correct-with takes them out.",
    ]


def spending_facts(run: Run, spending: Spending) -> dict[str, str]:
    """By heading: Replies, Tokens, Cost and Latency, where there is something to say."""
    if not (run.experiment.model and run.experiment.model.base_url):
        return {}
    facts = {"Replies": f"{spending.requests:,} asked for, {spending.cached:,} cached"}
    if spending.duplicates:
        facts["Replies"] += f", {spending.duplicates:,} shared with a duplicate"
    at_least = "at least " if spending.unmetered else ""
    if (tokens := spending.tokens) and tokens.input + tokens.output:
        facts["Tokens"] = (
            f"{at_least}{tokens.input:,} in ({tokens.cached_input:,} prefix-cached), {tokens.output:,} out"
        )
    if spending.currency is None:
        facts["Cost"] = "unknown (model.prices has no entry for this model)"
    elif spending.spent is None:
        facts["Cost"] = "unknown (the server gave no token counts)"
    else:
        per_1000 = money(spending.per_1000_posts, spending.currency)
        facts["Cost"] = f"{at_least}{money(spending.spent, spending.currency)} spent; {per_1000} per 1,000 posts"
    if spending.latency:
        facts["Latency"] = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in spending.latency.items())
    return facts


def move_word(comparison: Comparison, name: str) -> str:
    return "worse" if name in comparison.result.dropped else "better" if name in comparison.result.gained else ""


def difference_cells(comparison: Comparison, name: str, *, adjusted_only: bool = False) -> list[str]:
    """A, B, the difference, its interval, the p-values, and a word where the metric decided the verdict."""
    change, word = comparison.metrics[name], move_word(comparison, name)
    p_values = [change.p_adjusted] if adjusted_only else [change.p, change.p_adjusted]
    figures = [signed(change.delta), "undefined" if change.undefined else signed_interval(change.ci)]
    return [number(change.a), number(change.b), *figures, *map(p_value, p_values), word]
