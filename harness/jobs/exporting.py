"""`--tables` and `--chart`: a result as a paper's tables and picture."""

from dataclasses import dataclass
from pathlib import Path

from harness.analysis.ranking import Ranking
from harness.analysis.summary import Summary
from harness.analysis.timeline import timelines
from harness.errors import log
from harness.language import preferring, tr
from harness.output.paths import check_chart_name, with_folder, writable
from harness.output.wording.comparison import Result

Exported = Summary | Result | Ranking


@dataclass(frozen=True)
class Exports:
    """Made before the work is done, so that a bad name is refused at once."""

    tables: Path | None
    chart: Path | None

    def __post_init__(self) -> None:
        if self.chart:
            check_chart_name(self.chart)
        if self.tables:
            from harness.output.paper.workbook import check_tables_path

            check_tables_path(self.tables)

    def write(self, result: Exported) -> dict[str, Path]:
        """Returns the files' paths, under their names in JSON."""
        wanted = {name: path for name, path in (("tables", self.tables), ("chart", self.chart)) if path}
        if wanted and isinstance(result, Summary):
            result.run.require_complete()
        with preferring(_language_of(result)):
            if self.tables:
                _write_tables(result, with_folder(self.tables))
            if self.chart:
                _draw(result, writable(self.chart))
        for path in wanted.values():
            log.info(tr("Wrote {path}", path=path))
        return wanted


def _language_of(result: Exported) -> str:
    if isinstance(result, Summary):
        return result.run.experiment.language
    return (result.runs[0].run if isinstance(result, Ranking) else result.runs.b).experiment.language


def _write_tables(result: Exported, path: Path) -> None:
    from harness.output.paper import comparison, method, scores, shares
    from harness.output.paper.workbook import write_workbook

    if isinstance(result, Summary):
        tables = shares.share_tables(result.shares) if result.shares else scores.score_tables(result)
        write_workbook(path, list(tables), method.method_of_run(result))
    elif isinstance(result, Ranking):
        write_workbook(path, list(comparison.ranking_tables(result)), method.method_of_ranking(result))
    else:
        write_workbook(path, list(comparison.comparison_tables(result)), method.method_of_comparison(result))


def _draw(result: Exported, path: Path) -> None:
    from harness.output.pictures import comparison, confusion, over_time, ranking, shares

    if isinstance(result, Ranking):
        ranking.draw_ranking(result, path)
    elif not isinstance(result, Summary):
        comparison.draw_comparison(result, path)
    elif result.shares is None:
        confusion.draw_confusion(result, path)
    elif by_time := timelines(result.shares):
        over_time.draw_over_time(result.run, by_time[0], path)
    else:
        shares.draw_shares(result, path)
