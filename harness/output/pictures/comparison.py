"""B against A."""

from collections import Counter
from pathlib import Path

from matplotlib import ticker

from harness.analysis.comparison import Comparison, Movement
from harness.analysis.disagreements import SampledComparison
from harness.analysis.matching import Matched
from harness.language import tr, trn
from harness.output import wording
from harness.output.matrix import moves_matrix
from harness.output.pictures.canvas import BLUE, GREY, MOST_ROWS, ORANGE, PALE, chart, title_rows, write_beside
from harness.output.pictures.captions import outcome_name, run_caption
from harness.output.wording import glossary
from harness.output.wording.figures import percent_level


def draw_comparison(result: wording.comparison.Result, path: Path) -> None:
    if isinstance(result, Movement):
        _draw_both_shares(result.runs, path)
    else:
        _draw_differences(result, path)


def _title(runs: Matched) -> str:
    return f"A: {run_caption(runs.a, 48)}\nB: {run_caption(runs.b, 48)}"


def _draw_differences(result: Comparison | SampledComparison, path: Path) -> None:
    """The gated metrics."""
    gated = ((name, result.metrics[name]) for name in result.result.gated)
    points = [(name, change.delta, change.ci, wording.comparison.move_word(result, name)) for name, change in gated]
    label = tr("B - A in points, with {level:g}% interval", level=percent_level(result.result.confidence))
    if len(points) > MOST_ROWS:
        label = _remarked(label, tr("{shown:,} of {n:,} gated metrics", shown=MOST_ROWS, n=len(points)))
        points = sorted(points, key=lambda point: (not point[3], "/" in point[0]))[:MOST_ROWS]
    looks = {"worse": (ORANGE, "v", tr("worse")), "better": (BLUE, "^", tr("better")), "": (GREY, "o", "")}
    with chart(path, 1.5 + 0.3 * len(points), _title(result.runs)) as axes:
        axes.axvline(0, color=GREY, linewidth=0.8)
        for row, (name, delta, (low, high), move) in enumerate(points):
            colour, marker, word = looks[move]
            if isinstance(result, SampledComparison) or not result.metrics[name].undefined:
                axes.plot([100 * low, 100 * high], [row, row], color=colour, linewidth=1.6)
            axes.plot(100 * delta, row, marker, color=colour, markersize=7)
            write_beside(axes, row, f"{100 * delta:+.1f} {word}", colour)
        title_rows(axes, [glossary.metric(point[0]) for point in points])
        axes.set_xlabel(label)


def _draw_both_shares(runs: Matched, path: Path) -> None:
    """With no gold labels, all that two runs have to compare is their raw shares."""
    names, counts = moves_matrix(runs)
    a, b = (Counter(dict(zip(names, counts.sum(axis=axis).tolist(), strict=True))) for axis in (1, 0))
    total = len(runs.pairs)
    label = trn("Raw share of {n:,} post", "Raw share of {n:,} posts", total)
    if len(names) > MOST_ROWS:
        names = [name for name, _ in (a + b).most_common(MOST_ROWS)]
        label = _remarked(label, tr("the {n:,} largest", n=len(names)))
    with chart(path, 1.8 + 0.4 * len(names), _title(runs)) as axes:
        for side, posts, offset, colour in (("A", a, -0.19, PALE), ("B", b, 0.19, BLUE)):
            rows = [row + offset for row in range(len(names))]
            axes.barh(rows, [posts[name] / total for name in names], 0.36, color=colour, label=side)
        for row, name in enumerate(names):
            write_beside(axes, row, f"{a[name] / total:.1%} → {b[name] / total:.1%}")
        title_rows(axes, [outcome_name(name, 28) for name in names])
        axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
        axes.set_xlabel(label)
        axes.figure.legend(loc="outside lower center", ncols=2, frameon=False)


def _remarked(label: str, remark: str) -> str:
    return tr("{label} ({remark})", label=label, remark=remark)
