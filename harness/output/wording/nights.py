"""Past nights in words, the same in the terminal, the report and the picture."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from pydantic import TypeAdapter, ValidationError

from harness.analysis.history import PastRun
from harness.analysis.nightly import Cause
from harness.language import ENGLISH, current_language, joined, tr, trn
from harness.output.wording.cause import cause_sentences
from harness.run.nights import Night
from harness.text import excerpt, listing

_LONGEST_ERROR = 300


def when(run: PastRun) -> str:
    return run.created.astimezone().strftime("%Y-%m-%d %H:%M")


def night_verdict(night: Night) -> str:
    if night.passed is None:
        return tr("No result")
    if night.passed:
        return tr("Passed, improved") if night.verdict == "improved" else tr("Passed")
    return {"regressed": tr("Regressed"), "mixed": tr("Mixed")}.get(night.verdict or "", tr("Floor missed"))


def night_cause(night: Night) -> str:
    """In the reader's language where the cause was measured. An outage's error is as it was worded that night."""
    if night.passed is None:
        error = night.cause if current_language() == ENGLISH else night.told
        return excerpt(error.partition("\n")[0], _LONGEST_ERROR) or tr("The check was killed, or is still running.")
    with suppress(ValidationError):
        return joined(cause_sentences(_causes().validate_python(night.measured)))
    return night.cause


@cache
def _causes() -> TypeAdapter[Cause]:
    return TypeAdapter(Cause)


def short_cause(night: Night) -> str:
    names = {
        "drift": tr("the model drifted"),
        "served_model": tr("another model was served"),
        "requests": tr("our requests changed"),
        "refusals": tr("posts were refused"),
        "parsing": tr("the parsing changed"),
        "gold": tr("gold labels changed"),
        "dataset": tr("the dataset changed"),
        "floor": tr("the baseline misses a floor"),
        "chance": tr("a floor missed by chance"),
        "unknown": tr("cause unknown"),
    }
    return listing(dict.fromkeys(names.get(code, code) for code in night.causes))


def nights_summary(nights: Sequence[tuple[PastRun, Night]]) -> list[str]:
    """How many went which way and, if the last one is bad, since when."""
    states = Counter(night.state for _, night in nights)
    said = [
        trn(
            "Of {n:,} night, {passed:,} passed, {failed:,} failed and {outage:,} had no result.",
            "Of {n:,} nights, {passed:,} passed, {failed:,} failed and {outage:,} had no result.",
            len(nights),
            **{state: states[state] for state in ("passed", "failed", "outage")},
        )
    ]
    if states["passed"] and not nights[-1][1].passed:
        said.append(tr("The last to pass was on {time}.", time=when([run for run, each in nights if each.passed][-1])))
    return said
