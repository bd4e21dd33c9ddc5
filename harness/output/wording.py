"""Findings in words, the same in the terminal, the reports and the summaries for CI."""

from harness.analysis.comparison import Comparison, Movement
from harness.analysis.floors import Floor
from harness.analysis.sampling import SampledComparison
from harness.analysis.summary import Confusion
from harness.run.cost import Spending
from harness.run.store import is_baseline
from harness.run.types import Run
from harness.text import plural

Result = Comparison | SampledComparison | Movement


def title_of(run: Run) -> str:
    return f"the baseline ({run.name})" if is_baseline(run.folder) else run.name


def model_of(run: Run) -> str:
    model = run.experiment.model
    if model is None:
        return "predictions from a file"
    return f"{model.name} ({model.provider or model.base_url})"


def number(value: float) -> str:
    return f"{value:.3f}"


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
        too_few = result.labelled < min(10, result.disagreements)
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
    shown = " and ".join(_move(name, comparison.metrics[name].delta) for name in names[:2])
    return shown + (f" (as did {plural(len(names) - 2, 'other metric')})" if len(names) > 2 else "")


def _allowed_drop(lowest: dict[str, float]) -> str:
    """For the first gated metric, and for the one that is least certain."""
    names = dict.fromkeys([next(iter(lowest)), min(lowest, key=lowest.__getitem__)])
    drops = [f"{points(lowest[name])} in {name}" for name in names if lowest[name] < 0]
    return f"the data still allows a drop of up to {' and '.join(drops)}" if drops else "a drop is unlikely"


def floor_sentence(floor: Floor) -> str:
    # Enough digits that a missed floor never looks met.
    digits = next((n for n in range(3, 12) if round(floor.value, n) < floor.floor), 3)
    return f"Floor missed: {floor.metric} is {floor.value:.{digits}f}, under its floor of {floor.floor:g}."


def confusion_sentence(confusion: Confusion, repeats: int) -> str:
    unit = "posts" if repeats == 1 else "replies"
    fate = {"unparsed": "named no label", "refused": "were refused"}.get(confusion.outcome)
    return f"{confusion.count:,} of {confusion.of:,} {confusion.gold} {unit} {fate or 'went to ' + confusion.outcome}"


def spending_facts(spending: Spending) -> dict[str, str]:
    """By heading: Replies, Tokens, Cost and Latency, where there is something to say."""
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
        facts["Cost"] = (
            f"{at_least}{money(spending.spent, spending.currency)} spent; {per_1000} per 1,000 posts"
        )
    if spending.latency:
        facts["Latency"] = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in spending.latency.items())
    return facts


def difference_cells(comparison: Comparison, name: str, *, adjusted_only: bool = False) -> list[str]:
    """A, B, the difference, its interval, the p-values, and a word where the metric decided the verdict."""
    change, result = comparison.metrics[name], comparison.result
    word = "worse" if name in result.dropped else "better" if name in result.gained else ""
    p_values = [change.p_adjusted] if adjusted_only else [change.p, change.p_adjusted]
    figures = [signed(change.delta), "undefined" if change.undefined else signed_interval(change.ci)]
    return [number(change.a), number(change.b), *figures, *map(p_value, p_values), word]
