"""`harness rank`."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from harness.analysis.comparison import compare
from harness.analysis.matching import match
from harness.analysis.ranking import DEFAULT_MARGIN, DEFAULT_METRIC, MOST_RUNS, LeftOut, Ranking, rank
from harness.analysis.summary import Summary
from harness.errors import InputError, warn
from harness.foreign import retold
from harness.jobs.garbage import collecting_seldom
from harness.language import joined, presume_language, tr
from harness.output.html.pages import write_comparison_report
from harness.output.html.ranking import write_ranking_report
from harness.output.paths import writable
from harness.run.folder import read_run
from harness.run.store import Store
from harness.run.types import Run
from harness.scoring.labels import label_form
from harness.text import listing


@collecting_seldom()
def rank_runs(
    runs: Iterable[str | Path | Summary] = (),
    *,
    experiment: str | None = None,
    against: str | Path | Summary | None = None,
    metric: str = DEFAULT_METRIC,
    margin: float = DEFAULT_MARGIN,
    runs_dir: str | Path | None = None,
) -> Ranking:
    """Orders runs on their shared posts. A run is named as on the command line, or is what run_experiment gave.

    With no runs, it takes the experiment's complete runs on its latest dataset. `against` joins them as the reference.
    """
    store = Store(runs_dir)

    def read(run: str | Path | Summary) -> Run:
        return run.run if isinstance(run, Summary) else store.open(run, experiment)

    named = _sharing_items(map(read, [runs] if isinstance(runs, str | Path | Summary) else runs))
    chosen, left_out = (named, []) if named else _on_latest_dataset(store, experiment)
    if len(names := {run.experiment.name for run in chosen}) == 1:
        experiment = experiment or names.pop()
    reference = [] if against is None else [read(against)]
    # A pinned baseline is a copy of a run, and is no rival of it.
    distinct: dict[object, Run] = {}
    for run in chosen + reference:
        distinct.setdefault(_identity(run), run)
    _require_rankable_number(list(distinct.values()), left_out)
    place = list(distinct).index(_identity(reference[0])) if reference else None
    ranking = rank(list(distinct.values()), metric, margin, place)
    left_out = [name for name in left_out if name not in {run.name for run in reference}]
    return replace(ranking, findings=[*ranking.findings, LeftOut(tuple(left_out))]) if left_out else ranking


def _sharing_items(runs: Iterable[Run]) -> list[Run]:
    """Runs on one dataset get one list of its posts, which saves memory, and time in each comparison."""
    kept: list[Run] = []
    for run in runs:
        items = next((other.items for other in kept if other.items == run.items), None)
        kept.append(run if items is None else replace(run, items=items))
    return kept


def _identity(run: Run) -> object:
    return run.name, run.info.created


def _require_rankable_number(runs: Sequence[Run], left_out: Sequence[str]) -> None:
    presume_language(runs[-1].experiment.language)
    if len(runs) > MOST_RUNS:
        raise InputError(tr("At most {most} runs can be ranked at once. Name fewer.", most=MOST_RUNS))
    if len(runs) > 1:
        return
    message = tr("A ranking needs at least two runs, and there is only {run}.", run=runs[0].name)
    if left_out:
        advice = tr("These are incomplete, or on other posts or labels: {runs}.", runs=listing(left_out))
    else:
        advice = tr("Make several at once with: harness run EXP --prompt FILE --prompt FILE")
    raise InputError(joined([message, advice]))


def _on_latest_dataset(store: Store, experiment: str | None) -> tuple[list[Run], list[str]]:
    """An experiment's complete runs on the posts and gold labels that it used last, and the names of its others."""
    entries = [entry for entry in store.entries(experiment, strict=True) if not entry.is_corpus]
    if len(names := {entry.experiment for entry in entries}) > 1:
        raise InputError(
            tr(
                "The runs are of several experiments: {names}. Name the runs, or choose with --experiment.",
                names=listing(sorted(names)),
            )
        )
    finished = [entry for entry in entries if entry.info.get("finished")]
    runs = _sharing_items(read_run(entry.folder) for entry in finished[-MOST_RUNS:])
    if not runs:
        raise InputError(
            tr(
                "There is no complete, scored run to rank in {folder}. `harness history` lists the runs.",
                folder=store.folder,
            )
        )
    one_of_each = {id(run.items): run for run in runs}
    contents = {key: _posts_of(run) for key, run in one_of_each.items()}
    datasets = [(set(map(label_form, run.experiment.labels)), contents[id(run.items)]) for run in runs]
    latest = datasets[-1]
    if runs[-1].info.holdout or (runs[-1].limited and datasets.count(latest) == 1):
        # One trial on a few posts does not make them the dataset, and nor does a judgement on held-out posts.
        newest_first = zip(runs[::-1], datasets[::-1], strict=True)
        latest = next((found for run, found in newest_first if not (run.limited or run.info.holdout)), latest)
    chosen = [run for run, found in zip(runs, datasets, strict=True) if found == latest]
    folders = {run.folder for run in chosen}
    return chosen, [entry.folder.name for entry in entries if entry.folder not in folders]


def _posts_of(run: Run) -> list[tuple[str, str]]:
    """Equal for runs with the same posts and gold labels, in any order."""
    forms = {label: label_form(label) for label in run.experiment.labels}
    return sorted((item.text, forms[item.gold or ""]) for item in run.items)


def save_ranking(ranking: Ranking, store: Store, html: Path | None) -> Path | None:
    """Writes the report and the comparisons that it links to, and returns its path.

    None means that the runs folder is read-only, which is no reason to withhold the ranking.
    """
    if html:
        # They lie beside it, so that the report can be passed on with its links.
        return _save(ranking, store, writable(html), html.with_name(f"{html.stem}-comparisons"))
    asked = repr((sorted(each.name for each in ranking.runs), ranking.metric, ranking.reference, ranking.margin))
    try:
        report = store.ranking_file(hashlib.sha256(asked.encode()).hexdigest()[:8])
        return _save(ranking, store, report, report.parent)
    except OSError as error:
        warn(tr("No report was written: {cause}. Choose a place for it with --html.", cause=retold(error.strerror)))
        return None


def _save(ranking: Ranking, store: Store, report: Path, folder: Path) -> Path:
    best, links = ranking.runs[0].run, {}
    folder.mkdir(exist_ok=True)
    for candidate in ranking.runs[1:]:
        try:
            comparison = compare(match(best, candidate.run), candidate.run.gate)
        except InputError as error:  # The run's gate may name a label that the shared posts lack.
            warn(tr("{run} can't be compared with the best. {cause}", run=candidate.name, cause=error))
            continue
        path = folder / store.comparison_name(best, candidate.run)
        write_comparison_report(comparison, path)
        links[candidate.name] = path.relative_to(report.parent)
    write_ranking_report(ranking, links, report)
    return report
