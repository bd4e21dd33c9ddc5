"""The tables of a scored run."""

from collections.abc import Iterator
from itertools import groupby

from harness.analysis.confidence import GoldTest
from harness.analysis.summary import NO_LABEL, Summary
from harness.language import later, tr
from harness.output import wording
from harness.output.paper.paper_table import (
    COUNT,
    SCORE,
    SHARE,
    Column,
    PaperTable,
    Value,
    ends,
    interval_columns,
    outcome_columns,
)
from harness.output.wording import glossary
from harness.scoring.scores import Scores

KINDS = {"precision": later("Precision"), "recall": later("Recall"), "f1": "F1"}
_MEANS = {"macro": later("Macro average"), "micro": later("Micro average"), "weighted": later("Weighted average")}


def score_tables(summary: Summary) -> Iterator[PaperTable]:
    assert summary.scores is not None
    yield _by_label(summary.scores, len(summary.run.items))
    yield _overall(summary.scores)
    yield confusion_table(tr("Confusion matrix"), summary.scores, summary.run.experiment.repeats)
    if summary.confidence and summary.confidence.test:
        yield _by_confidence(summary.confidence.test)
    for column, parts in groupby(summary.slices, key=lambda part: part.column):
        rows: list[list[Value]] = [
            [
                wording.runs.slice_value(part.value),
                part.posts,
                *_with_interval(part.scores, "accuracy"),
                *_with_interval(part.scores, "macro_f1"),
            ]
            for part in parts
        ]
        figures = [
            Column(glossary.metric("accuracy"), SCORE),
            *interval_columns(SCORE),
            Column(glossary.metric("macro_f1"), SCORE),
        ]
        columns = [Column(column), Column(glossary.number_of_posts(), COUNT), *figures, *interval_columns(SCORE)]
        yield PaperTable(tr("Scores by {column}", column=column), columns, rows)


def defined(scores: Scores, name: str) -> float | None:
    return None if name in scores.undefined else scores.metrics[name]


def blank_score_note() -> str:
    return tr("A blank score is undefined, since its denominator is zero. In an average it counts as 0.")


def _with_interval(scores: Scores, name: str) -> list[Value]:
    return [defined(scores, name), *ends(scores.intervals.get(name))]


def _by_label(scores: Scores, posts: int) -> PaperTable:
    def row(title: str, before: str, after: str, support: float) -> list[Value]:
        figures = (defined(scores, before + kind + after) for kind in KINDS)
        return [title, *figures, *ends(scores.intervals.get(f"{before}f1{after}")), support]

    rows = [row(label, "", f"/{label}", scores.metrics[f"support/{label}"]) for label in scores.labels]
    rows += [row(tr(title), f"{mean}_", "", posts) for mean, title in _MEANS.items()]
    figures = [Column(tr(title), SCORE) for title in KINDS.values()]
    columns = [Column(tr("Label")), *figures, *interval_columns(SCORE), Column(tr("Support"), COUNT)]
    notes = [tr("The interval is that of F1. Support is the number of posts with that gold label.")]
    notes += [blank_score_note()] * any("/" in name for name in scores.undefined)
    return PaperTable(tr("Scores by label"), columns, rows, notes, totals=len(_MEANS))


def _overall(scores: Scores) -> PaperTable:
    rows = [[glossary.metric(name), *_with_interval(scores, name)] for name in scores.metrics if "/" not in name]
    note = tr(
        "Always answering {label} would have an accuracy of {accuracy:.3f}.",
        label=scores.majority_label,
        accuracy=scores.majority_accuracy,
    )
    notes = [note] + [blank_score_note()] * any("/" not in name for name in scores.undefined)
    columns = [Column(tr("Metric")), Column(tr("Value"), SCORE), *interval_columns(SCORE)]
    return PaperTable(tr("Overall scores"), columns, rows, notes)


def _by_confidence(test: GoldTest) -> PaperTable:
    rows: list[list[Value]] = [
        [wording.confidence.curve_row(point)[0], point.kept, point.replies, point.accuracy, *point.ci]
        for point in test.curve
    ]
    kept = [Column(tr("Confidence")), Column(tr("Kept"), SHARE), Column(tr("Replies"), COUNT)]
    columns = [*kept, Column(glossary.metric("accuracy"), SCORE), *interval_columns(SCORE)]
    notes = [wording.confidence.confidence_verdict(test), wording.confidence.by_hand(test)]
    return PaperTable(tr("Accuracy by confidence"), columns, rows, notes)


def confusion_table(title: str, scores: Scores, repeats: int) -> PaperTable:
    outcomes, totals = (*scores.labels, *NO_LABEL), scores.confusion.sum(axis=0)
    used = [at for at in range(len(outcomes)) if at < len(scores.labels) or totals[at]]
    counts = [*scores.confusion[:, used].tolist(), totals[used].tolist()]
    rows = [[name, *row, sum(row)] for name, row in zip([*scores.labels, tr("Total")], counts, strict=True)]
    answers = outcome_columns([outcomes[at] for at in used], COUNT)
    notes = [tr("Rows are true labels, and columns are predicted ones.")]
    notes += [tr("Each post counts {n:,} times, once for each repeat.", n=repeats)] * (repeats > 1)
    return PaperTable(title, [Column(tr("True label")), *answers, Column(tr("Total"), COUNT)], rows, notes, 1)
