"""How a corpus divides among the labels."""

from pathlib import Path

from matplotlib import ticker

from harness.analysis.summary import Summary
from harness.language import tr, trn
from harness.output.pictures.canvas import BLUE, MOST_ROWS, PALE, chart, title_rows, write_beside
from harness.output.pictures.captions import outcome_name, run_caption


def draw_shares(summary: Summary, path: Path) -> None:
    assert summary.shares is not None
    whole = summary.shares.whole
    label = trn("Share of {n:,} post with text", "Share of {n:,} posts with text", whole.posts)
    shares = whole.labels
    if len(shares) > MOST_ROWS:
        shares = sorted(shares, key=lambda share: -share.count)[:MOST_ROWS]
        label += f" ({tr('the {n:,} largest', n=MOST_ROWS)})"
    no_label = [share for share in whole.no_label if share.count]
    names = [share.name for share in shares] + [outcome_name(f"({share.name})") for share in no_label]
    with chart(path, 1.6 + 0.34 * len(names), run_caption(summary.run)) as axes:
        raw = [share.raw for share in shares + no_label]
        colours = [PALE] * len(shares) + ["#cfd4db"] * len(no_label)
        legend = [axes.barh(range(len(raw)), raw, 0.7, color=colours, label=tr("raw share"))]
        for row, share in enumerate(shares + no_label):
            text = f"{share.raw:.1%}"
            if share.ci and share.corrected is not None:
                reach = [[share.corrected - share.ci[0]], [share.ci[1] - share.corrected]]
                name = tr("corrected, with 95% interval")
                mark = axes.errorbar(share.corrected, row, xerr=reach, fmt="o", color=BLUE, capsize=3, label=name)
                text += f" → {share.corrected:.1%}"
            write_beside(axes, row, text)
        if summary.shares.sample:
            axes.figure.legend(handles=[*legend, mark], loc="outside lower center", ncols=2, frameon=False)
        title_rows(axes, names)
        axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
        axes.set_xlabel(label)
