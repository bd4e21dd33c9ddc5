"""The tables of two runs, and of a ranking."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from harness.analysis.comparison import Comparison, Movement
from harness.analysis.disagreements import SampledComparison
from harness.analysis.matching import Matched
from harness.analysis.ranking import Candidate, Ranking
from harness.language import tr
from harness.output import wording
from harness.output.matrix import moves_matrix
from harness.output.paper import paper_table as formats
from harness.output.paper.method import prompt_name
from harness.output.paper.paper_table import CHANGE, COUNT, P_VALUE, SCORE, SHARE, Column, PaperTable, Value
from harness.output.paper.scores import KINDS, blank_score_note, confusion_table, defined
from harness.output.wording import glossary
from harness.output.wording import ranking as ranking_words
from harness.output.wording.runs import public_model
from harness.scoring.scores import Scores, score


def comparison_tables(result: wording.comparison.Result) -> Iterator[PaperTable]:
    if isinstance(result, Movement):
        yield from _movement(result.runs)
    elif isinstance(result, SampledComparison):
        rows: list[list[Value]] = [
            [
                glossary.metric(name),
                change.delta,
                *change.ci,
                change.p_shown,
                wording.comparison.sampled_cells(result, name)[-1],
            ]
            for name, change in result.metrics.items()
        ]
        columns = [Column(tr("Metric")), *_change_columns(result.result.confidence)]
        yield PaperTable(
            tr("Differences"), columns, rows, [_sides(result.runs), wording.comparison.sample_sentence(result)]
        )
    else:
        yield from _scored(result)


def _sides(runs: Matched) -> str:
    return tr("A is {a}, and B is {b}.", a=wording.runs.title_of(runs.a), b=wording.runs.title_of(runs.b))


def _change_columns(confidence: float) -> list[Column]:
    interval = formats.interval_columns(CHANGE, confidence)
    return [Column("B - A", CHANGE), *interval, Column("p", P_VALUE), Column(tr("Verdict"))]


def _scored(result: Comparison) -> Iterator[PaperTable]:
    runs, gated = result.runs, result.result.gated
    a, b = (score(answers, intervals=False) for answers in runs.answers)
    rest = [name for name in result.metrics if name not in gated and not name.startswith("support/")]
    yield _differences(tr("Differences"), result, gated, (a, b), wording.comparison.gate_sentence(result))
    figures = [Column(f"{tr(title)} {side}", SCORE) for title in KINDS.values() for side in "AB"]
    rows: list[list[Value]] = [
        [label, *(defined(side, f"{kind}/{label}") for kind in KINDS for side in (a, b)), b.metrics[f"support/{label}"]]
        for label in b.labels
    ]
    notes = [_sides(runs)] + [blank_score_note()] * any(None in row for row in rows)
    yield PaperTable(tr("Scores by label"), [Column(tr("Label")), *figures, Column(tr("Support"), COUNT)], rows, notes)
    yield _differences(tr("Other differences"), result, rest, (a, b), wording.comparison.ungated_sentence())
    for side, run, scores in (("A", runs.a, a), ("B", runs.b, b)):
        yield confusion_table(f"{tr('Confusion matrix')} {side}", scores, run.experiment.repeats)
    for column, parts in groupby(result.slices, key=lambda part: part.column):
        figures = [
            Column(f"{glossary.metric(name)} {side}", SCORE) for name in ("accuracy", "macro_f1") for side in "AB"
        ]
        rows = [[wording.runs.slice_value(part.value), part.posts, *part.accuracy, *part.macro_f1] for part in parts]
        notes = [_sides(runs), tr("Slices are not tested, and a small one moves a lot by chance.")]
        columns = [Column(column), Column(glossary.number_of_posts(), COUNT), *figures]
        yield PaperTable(tr("Scores by {column}", column=column), columns, rows, notes)


def _differences(
    title: str, result: Comparison, names: Sequence[str], sides: Sequence[Scores], note: str
) -> PaperTable:
    rows: list[list[Value]] = []
    for name in names:
        change = result.metrics[name]
        figures = [change.delta, *formats.ends(None if change.undefined else change.ci), change.p_shown]
        rows.append(
            [
                glossary.metric(name),
                *(defined(side, name) for side in sides),
                *figures,
                wording.comparison.difference_cells(result, name)[-1],
            ]
        )
    columns = [Column(tr("Metric")), Column("A", SCORE), Column("B", SCORE), *_change_columns(result.result.confidence)]
    notes = [_sides(result.runs), note] + [blank_score_note()] * any(None in row for row in rows)
    return PaperTable(title, columns, rows, notes)


def _movement(runs: Matched) -> Iterator[PaperTable]:
    names, matrix = moves_matrix(runs)
    counts, total = matrix.tolist(), len(runs.pairs)
    shares: list[list[Value]] = [
        [glossary.answer(name), a, a / total, b, b / total]
        for name, a, b in zip(names, map(sum, counts), map(sum, zip(*counts, strict=True)), strict=True)
    ]
    kinds = ((glossary.number_of_posts(), COUNT), (tr("Raw share"), SHARE))
    figures = [Column(f"{title} {side}", shown_as) for side in "AB" for title, shown_as in kinds]
    yield PaperTable(tr("Shares"), [Column(tr("Label")), *figures], shares, [_sides(runs)])
    rows = [[row[0], *cells] for row, cells in zip(shares, counts, strict=True)]
    notes = [_sides(runs), tr("Rows are A's answers, and columns are B's.")]
    yield PaperTable(tr("Moves"), [Column("A"), *formats.outcome_columns(names, COUNT)], rows, notes)


def ranking_tables(ranking: Ranking) -> Iterator[PaperTable]:
    yield _standings(ranking)
    runs = [Column(each.name, SCORE) for each in ranking.runs]

    def across(name: str) -> list[Value]:
        return [defined(each.scores, name) for each in ranking.runs]

    best = ranking.runs[0].scores
    rows: list[list[Value]] = [[glossary.metric(name), *across(name)] for name in best.metrics if "/" not in name]
    notes = [blank_score_note()] * any(None in row for row in rows)
    yield PaperTable(tr("Overall scores"), [Column(tr("Metric")), *runs], rows, notes)
    for kind, title in reversed(KINDS.items()):
        rows = [[label, *across(f"{kind}/{label}"), best.metrics[f"support/{label}"]] for label in ranking.labels]
        notes = [blank_score_note()] * any(None in row for row in rows)
        columns = [Column(tr("Label")), *runs, Column(tr("Support"), COUNT)]
        yield PaperTable(tr("{metric} by label", metric=tr(title)), columns, rows, notes)
    choice = ranking.recommendation.choice
    yield confusion_table(f"{tr('Confusion matrix')} {choice.name}", choice.scores, choice.run.experiment.repeats)


def _standings(ranking: Ranking) -> PaperTable:
    low, high = formats.interval_columns(SCORE)

    def cells(each: Candidate) -> dict[Column, Value]:
        return {
            Column(tr("Run")): each.name,
            Column(tr("Prompt")): prompt_name(each.run),
            Column(tr("Model")): public_model(each.run),
            Column(glossary.metric(ranking.metric), SCORE): defined(each.scores, ranking.metric),
            **dict(zip((low, high), formats.ends(each.ci), strict=True)),
            Column(tr("Behind at most"), SCORE): ranking_words.bound(each),
            Column(tr("May be best")): ranking_words.yes_or_no(each.may_be_best),
            Column(tr("Beats the reference")): ranking.reference and ranking_words.against_reference(ranking, each),
            Column(tr("Cost per 1,000"), formats.MONEY): each.cost_per_1000,
            Column(tr("Currency")): each.spending.currency,
            Column(tr("Median latency (s)"), formats.SECONDS): each.latency,
        }

    runs = list(map(cells, ranking.runs))
    columns = [column for column in runs[0] if any(run[column] is not None for run in runs)]
    rows = [[run[column] for column in columns] for run in runs]
    return PaperTable(tr("Ranking"), columns, rows, ranking_words.conclusions(ranking))
