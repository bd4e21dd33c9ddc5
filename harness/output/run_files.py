"""The files in a run's folder that are derived from its items and records."""

from collections.abc import Iterator, Sequence

from harness.analysis.shares import Shares
from harness.analysis.summary import Summary
from harness.analysis.timeline import timelines
from harness.language import preferring
from harness.output.columns import AddedColumns
from harness.output.html.pages import write_run_report
from harness.output.pictures.heatmap import draw_heatmap
from harness.output.sheet import Cell, write_sheet
from harness.output.wording.findings import worded
from harness.run.disk import write_json
from harness.run.folder import METRICS
from harness.run.types import Run
from harness.scoring.scores import Scores

Rows = Iterator[Sequence[Cell]]

# Programs read these files, so their headings are part of the run format and no matter for the catalogue: they follow
# the experiment's language alone, and no change of wording reaches them.
_CHINESE_HEADINGS = {
    "id": "编号",
    "text": "微博原文",
    "gold": "真实标签",
    "predicted": "预测标签",
    "status": "状态",
    "reply": "模型回复",
    "repeat": "轮次",
    "metric": "指标",
    "value": "数值",
    "ci_low": "区间下限",
    "ci_high": "区间上限",
    "undefined": "无定义",
    "slice": "分组",
    "label": "标签",
    "count": "数量",
    "denominator": "分母",
    "raw": "原始占比",
    "corrected": "校正占比",
    "unparsed": "未解析",
    "refused": "被拒绝",
    "empty": "空文本",
}


def write_derived_files(summary: Summary) -> None:
    run, folder = summary.run, summary.run.folder

    def sheet(name: str, header: str, rows: Rows, more: Sequence[str] = ()) -> None:
        ours = [_heading(word, run.experiment.language) for word in header.split()]
        write_sheet(folder / name, [*ours, *more], rows)

    write_json(folder / METRICS, worded(summary.as_json()))
    added = AddedColumns(run.info, with_reply=False)
    sheet("predictions.csv", "id text gold predicted status reply repeat", _predictions(run, added), added.header)
    if summary.scores:
        sheet("metrics.csv", "metric value ci_low ci_high undefined", _metrics(summary.scores))
    if summary.shares:
        header = "label count denominator raw corrected ci_low ci_high slice"
        sheet("shares.csv", header, _shares(summary.shares, run.experiment.language))
    with preferring(run.experiment.language):
        _draw_pictures(summary)
    write_run_report(summary, folder / "report.html")


def _heading(word: str, language: str) -> str:
    return _CHINESE_HEADINGS.get(word, word) if language == "zh" else word


def _draw_pictures(summary: Summary) -> None:
    folder = summary.run.folder
    if summary.scores:
        draw_heatmap(summary, folder / "confusion_matrix.png")
    if summary.shares:
        from harness.output.pictures.over_time import draw_over_time
        from harness.output.pictures.shares import draw_shares

        draw_shares(summary, folder / "shares.png")
        for number, timeline in enumerate(timelines(summary.shares), 1):
            draw_over_time(summary.run, timeline, folder / f"shares_over_time{f'_{number}' * (number > 1)}.png")


def _predictions(run: Run, added: AddedColumns) -> Rows:
    for position, item in enumerate(run.items):
        for repeat in range(run.experiment.repeats):
            place = run.places.item(position, repeat)
            record = run.records.at(place) if place >= 0 else None
            answer = (record.predicted, record.status, record.reply.text) if record else (None, "failed", None)
            yield item.id, item.text, item.gold, *answer, repeat, *added.cells(record)


def _metrics(scores: Scores) -> Rows:
    for name, value in scores.metrics.items():
        yield (
            name,
            value,
            *scores.intervals.get(name, (None, None)),
            "yes" if name in scores.undefined else None,
        )


def _shares(shares: Shares, language: str) -> Rows:
    parts = {None: shares.whole} | {f"{column}: {value}": part for (column, value), part in shares.slices.items()}
    for where, part in parts.items():
        for share in part.labels:
            yield (
                share.name,
                share.count,
                part.posts,
                share.raw,
                share.corrected,
                *(share.ci or (None, None)),
                where,
            )
        for share in part.no_label:
            yield _heading(share.name, language), share.count, part.posts, share.raw, None, None, None, where
        if where is None:
            yield _heading("empty", language), shares.empty, *[None] * 6
