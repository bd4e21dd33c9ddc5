"""A comparison in words: its verdict, its floors and the cells of its table."""

from harness.analysis.comparison import Comparison, Movement, Shift
from harness.analysis.described import describe
from harness.analysis.disagreements import SampledComparison
from harness.analysis.gate import Floor
from harness.language import joined, preferring, tr, trn
from harness.output.wording.figures import number, p_value, points, signed, signed_interval
from harness.output.wording.glossary import answer, metric
from harness.output.wording.runs import title_of

Result = Comparison | SampledComparison | Movement


def verdict_sentence(result: Result, names: tuple[str, str] | None = None) -> str:
    """`names` stand in for those of the two runs."""
    a, b = names or (title_of(result.runs.a), title_of(result.runs.b))
    if isinstance(result, Movement):
        return trn(
            "{moved:,} of {n:,} post ({share:.1%}) moved between {a} and {b}; with no gold labels, that can't tell "
            "which is better.",
            "{moved:,} of {n:,} posts ({share:.1%}) moved between {a} and {b}; with no gold labels, that can't tell "
            "which is better.",
            len(result.runs.pairs),
            moved=result.moved,
            share=result.moved / len(result.runs.pairs),
            a=a,
            b=b,
        )
    fell, rose = (_moves(result, names) for names in (result.result.dropped, result.result.gained))
    if isinstance(result, SampledComparison):
        allowed = _allowed_drop({"accuracy": result.metrics["accuracy"].ci[0]})
        too_few = len(result.labelled) < min(10, result.disagreements)
    else:
        judged = (name for name in result.result.gated if name not in result.result.fail_only)
        allowed = _allowed_drop({name: result.metrics[name].ci[0] for name in judged})
        too_few = result.result.too_few
    fields = {"a": a, "b": b, "fell": fell, "rose": rose, "allowed": allowed}
    if result.verdict == "regressed":
        return tr("Regressed: {b} is worse than {a}, since {fell}, which is more than chance explains.", **fields)
    if result.verdict == "improved":
        return tr("Improved: {b} is better than {a}, since {rose}, which is more than chance explains.", **fields)
    if result.verdict == "mixed":
        return tr("Mixed: in {b}, {rose} but {fell} against {a}, so decide whether that trade is worth it.", **fields)
    if too_few:
        return tr(
            "No clear change, but there are too few posts to tell {b} from {a}, so label more: {allowed}.", **fields
        )
    return tr("No clear change between {a} and {b}: {allowed}.", **fields)


def headlines(result: Result, names: tuple[str, str] | None = None) -> list[str]:
    """The message, and then each further floor that was missed. A comparison that fails never opens with good news."""
    if not isinstance(result, Comparison) or not result.floors_missed:
        return [verdict_sentence(result, names)]
    first, *others = map(floor_sentence, result.floors_missed)
    if result.result.dropped:
        return [verdict_sentence(result, names), first, *others]
    a, b = names or (title_of(result.runs.a), title_of(result.runs.b))
    if result.verdict == "improved":
        rose = _moves(result, result.result.gained)
        because = tr("So {b} does not pass, although it is better than {a}: {rose}.", a=a, b=b, rose=rose)
    else:
        because = tr("So {b} does not pass, although it shows no clear change from {a}.", a=a, b=b)
    return [joined([first, because]), *others]


@describe.register
def _(result: Result) -> str:
    with preferring(result.runs.b.experiment.language):
        return joined(headlines(result)[:4])


def move(name: str, delta: float) -> str:
    if delta > 0:
        return tr("{metric} rose {points}", metric=metric(name), points=points(delta))
    return tr("{metric} fell {points}", metric=metric(name), points=points(delta))


def _both(parts: list[str]) -> str:
    return tr("{first} and {second}", first=parts[0], second=parts[1]) if len(parts) == 2 else "".join(parts)


def _moves(comparison: Comparison | SampledComparison, names: tuple[str, ...]) -> str:
    """The headline if it moved, and the surest of the rest."""
    first = sorted(names, key=lambda name: name != "macro_f1")[:2]
    shown = _both([move(name, comparison.metrics[name].delta) for name in first])
    if len(names) <= 2:
        return shown
    return trn(
        "{moves} (as did {n:,} other metric)", "{moves} (as did {n:,} other metrics)", len(names) - 2, moves=shown
    )


def _allowed_drop(lowest: dict[str, float]) -> str:
    """For the first gated metric, and for the one that is least certain."""
    names = dict.fromkeys([next(iter(lowest)), min(lowest, key=lowest.__getitem__)])
    drops = [
        tr("{points} in {metric}", points=points(lowest[name]), metric=metric(name))
        for name in names
        if lowest[name] < 0
    ]
    return (
        tr("the data still allows a drop of up to {drops}", drops=_both(drops)) if drops else tr("a drop is unlikely")
    )


def gate_sentence(comparison: Comparison) -> str:
    sentence = trn(
        "The verdict rests on p (one-sided, allowing for {n:,} gated metric) at alpha {alpha:g}.",
        "The verdict rests on p (one-sided, allowing for {n:,} gated metrics) at alpha {alpha:g}.",
        len(comparison.result.gated),
        alpha=comparison.result.alpha,
    )
    if tolerance := comparison.gate.tolerance:
        return sentence + " " + tr("A move of up to {points} does not count.", points=points(tolerance))
    return sentence


def ungated_sentence() -> str:
    return tr("These metrics are not gated. Their p is two-sided, and for one metric at a time.")


def posts_sentence(comparison: Comparison) -> str:
    return trn(
        "{fixed:,} fixed and {broken:,} broken, of {n:,} post",
        "{fixed:,} fixed and {broken:,} broken, of {n:,} posts",
        len(comparison.runs.pairs),
        fixed=len(comparison.fixed),
        broken=len(comparison.broken),
    )


def sample_sentence(result: SampledComparison) -> str:
    return trn(
        "The runs disagree on {disagreements:,} of {n:,} post. Of the {labelled:,} labelled, B fixed {fixed:,} and "
        "broke {broken:,}.",
        "The runs disagree on {disagreements:,} of {n:,} posts. Of the {labelled:,} labelled, B fixed {fixed:,} and "
        "broke {broken:,}.",
        len(result.runs.pairs),
        disagreements=result.disagreements,
        labelled=len(result.labelled),
        fixed=len(result.fixed),
        broken=len(result.broken),
    )


def floor_sentence(floor: Floor) -> str:
    # Enough digits that a missed floor never looks met.
    digits = next((n for n in range(3, 12) if round(floor.value, n) < floor.floor), 3)
    return tr(
        "Floor missed: {metric} is {value}, under its floor of {floor:g}.",
        metric=metric(floor.metric),
        value=f"{floor.value:.{digits}f}",
        floor=floor.floor,
    )


def shift_sentence(shift: Shift) -> str:
    return tr(
        "{gold} → {answer}: from {a:g} to {b:g}",
        gold=shift.gold,
        answer=answer(shift.outcome),
        a=round(shift.a, 1),
        b=round(shift.b, 1),
    )


def move_word(comparison: Comparison | SampledComparison, name: str) -> str:
    return "worse" if name in comparison.result.dropped else "better" if name in comparison.result.gained else ""


def difference_cells(comparison: Comparison, name: str) -> list[str]:
    """A, B, the difference, its interval, one p-value, and a word that ties that p-value to the verdict."""
    change = comparison.metrics[name]
    figures = [signed(change.delta), tr("undefined") if change.undefined else signed_interval(change.ci)]
    return [number(change.a), number(change.b), *figures, p_value(change.p_shown), _part_in_verdict(comparison, name)]


def sampled_cells(result: SampledComparison, name: str) -> list[str]:
    """As `difference_cells`, without A and B, which labelled disagreements cannot tell."""
    change = result.metrics[name]
    return [signed(change.delta), signed_interval(change.ci), p_value(change.p_shown), _part_in_verdict(result, name)]


def _part_in_verdict(comparison: Comparison | SampledComparison, name: str) -> str:
    if word := move_word(comparison, name):
        return tr("worse") if word == "worse" else tr("better")
    if comparison.metrics[name].p_shown > comparison.result.alpha:
        return ""
    return tr("not counted") if name in comparison.result.gated else tr("not gated")
