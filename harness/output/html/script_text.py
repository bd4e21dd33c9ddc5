"""The sentences of report.js, which gets them from the page and fills in their fields."""

from string import Formatter

from harness.analysis.summary import NO_LABEL
from harness.language import later, tr
from harness.output.wording import glossary

_SENTENCES = {
    "found": later("{shown} of {total} posts ({filters})"),
    "foundOne": later("{shown} of {total} post ({filters})"),
    "foundInSample": later("{shown} of {total} posts in the sample ({filters})"),
    "filter": later("{name}: {value}"),
    "widen": later("List the {total} among all posts"),
    "repeats": later("With repeats, the tables count replies and this list counts posts. It has {replies} in all."),
    "repeatsOfAnswer": later(
        "With repeats, the matrix counts replies and this list counts posts. It has {replies} with this answer."
    ),
    "repeatsOfNoLabel": later(
        "With repeats, the table counts replies and this list counts posts. It has {replies} with no label."
    ),
    "replies": later("{count} replies"),
    "oneReply": later("1 reply"),
    "twoRuns": later(
        "These are the posts that got this answer in either run: {both} in both, {onlyA} only in A, and {onlyB} only "
        "in B. That makes {a} in A and {b} in B."
    ),
    "twoRunsRepeated": later(
        "These are the posts that got this answer in any reply of either run. The matrix gives the mean over the "
        "repeats: {a} from {repliesA} such replies in A, and {b} from {repliesB} in B."
    ),
    "notAsked": later("not asked"),
    "empty": later("(empty)"),
    "eachRun": later("Each run's reply"),
}


def script_words() -> dict[str, object]:
    sentences = {name: _with_open_fields(sentence) for name, sentence in _SENTENCES.items()}
    return {**sentences, "notLabels": [(outcome, glossary.answer(outcome)) for outcome in (*NO_LABEL, "(failed)")]}


def _with_open_fields(sentence: str) -> str:
    return tr(sentence, **{field: f"{{{field}}}" for _, field, _, _ in Formatter().parse(sentence) if field})
