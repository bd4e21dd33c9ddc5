"""A check as a Markdown summary for a pull request."""

import re
from collections.abc import Iterable, Sequence

from harness.analysis.nightly import Check
from harness.language import tr
from harness.output import wording
from harness.output.wording import figures, glossary
from harness.output.wording.findings import sentences
from harness.text import excerpt, labelled, printable

_POSTS_SHOWN = 10
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|(?<=:)/(?=/)|(?<=www)\.|(?<!\S)#")
# After an @, a zero-width space keeps a post from notifying whoever has that name.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"})


def markdown_of_check(check: Check) -> str:
    comparison, runs = check.comparison, check.comparison.runs
    parts = []
    if check.eased:
        parts += [
            _bold(tr("The grading changed since the baseline. Review this first:")),
            _bullets(sentences(check.eased)),
        ]
    is_a_floor_alone = not (check.passed or comparison.result.dropped)
    verdict = tr("floor missed") if is_a_floor_alone else glossary.status(check.verdict)
    title = {"experiment": _text(runs.b.experiment.name), "verdict": verdict}
    message, *floors = wording.comparison.headlines(comparison)
    interval = figures.interval_heading(comparison.result.confidence)
    parts += [
        "### "
        + (
            tr("{experiment}: passed ({verdict})", **title)
            if check.passed
            else tr("{experiment}: failed ({verdict})", **title)
        ),
        _text(message),
        *map(_bold, floors),
        _text(wording.check.cause_of(check)),
        _bullets(sentences(check.findings)),
        _table(
            [tr("metric"), tr("baseline"), tr("now"), tr("difference"), interval, "p", ""],
            (
                [glossary.metric(name), *wording.comparison.difference_cells(comparison, name)]
                for name in comparison.result.gated
            ),
        ),
        _text(wording.comparison.gate_sentence(comparison)),
        wording.comparison.posts_sentence(comparison),
    ]
    if broken := comparison.broken[:_POSTS_SHOWN]:
        rows = ([excerpt(b.item.text, 80), b.item.gold or "", glossary.answer(b.outcome)] for _, b in broken)
        parts.append(_table([tr("broken post"), tr("gold"), tr("now")], rows))
    facts = [labelled(name, fact) for name, fact in wording.runs.spending_facts(runs.b, runs.spending[1]).items()]
    parts.append(_bullets(facts + wording.check.control_facts(check)))
    return "\n\n".join(filter(None, parts)) + "\n"


def markdown_of_failure(experiment: str, message: str) -> str:
    title = tr("{experiment}: no result", experiment=_text(experiment))
    lead = tr("Nothing was measured, so this is neither a pass nor a regression.")
    return f"### {title}\n\n{lead}\n\n{_bullets(message.splitlines())}\n"


def _bold(text: str) -> str:
    return f"**{_text(text)}**"


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(text.split()))).translate(_ENTITIES)


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_text(line)}" for line in lines)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)
