"""`harness predict`: labelling a whole corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.analysis.correction import correction_from
from harness.analysis.summary import Summary
from harness.inputs.dataset import Dataset, Source
from harness.inputs.experiment import DatasetSettings
from harness.inputs.experiment_file import relative_path
from harness.jobs.corpora import open_corpus
from harness.jobs.corpus_output import check_output, deliver
from harness.jobs.garbage import collecting_seldom
from harness.jobs.planning import PlannedRun, RunOptions, Setup, plan_run, set_up
from harness.jobs.running import start
from harness.run.evaluation import Progress
from harness.run.info import CorpusJob
from harness.run.store import Store
from harness.run.types import CorpusRun, scored


@dataclass(frozen=True)
class PlannedCorpus:
    run: PlannedRun
    corpus: Dataset


def predict(
    path: str | Path,
    corpus: str | Path,
    output: str | Path,
    *,
    correct_with: str | None = None,
    slices: str | Sequence[str] = (),
    text: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    columns: Sequence[str] | None = None,
    runs_dir: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Summary:
    """Labels a corpus with the experiment in `path`, writes `output`, and gives the run with its `shares`.

    The arguments are the options of `harness predict`, and the other `options` those of `run_experiment`.

    Raises InputError before any request, or NoResultError with every reply so far stored.
    """
    store, by = Store(runs_dir), (slices,) if isinstance(slices, str) else tuple(slices)
    source = Source(Path(corpus), text, sheet=sheet, encoding=encoding, columns=tuple(columns or ()) or None, slices=by)
    planned = plan_corpus(set_up(Path(path), RunOptions(**options)), source, Path(output), correct_with, store)
    return predict_corpus(planned, store, progress)


@collecting_seldom()
def plan_corpus(setup: Setup, source: Source, output: Path, correct_with: str | None, store: Store) -> PlannedCorpus:
    source, corpus = open_corpus(source, setup.experiment, setup.prompt.columns())
    prefix = setup.options.name or setup.experiment.name

    # The run keeps a copy of the corpus, so that it can write the output wherever it is resumed.
    copy = DatasetSettings(
        path=f"corpus{source.path.suffix}",
        text=source.text,
        sheet=source.sheet,
        encoding=source.encoding,
        columns=source.columns,
    )
    experiment = setup.experiment.model_copy(update={"dataset": copy, "repeats": 1})
    planned = plan_run(replace(setup, experiment=experiment), corpus, store)
    correction = None
    if correct_with:
        sample = scored(store.open(correct_with, experiment.name))
        correction = correction_from(sample, planned.info, planned.items, store)
    job = CorpusJob(output=relative_path(output, store.folder), column_prefix=prefix, correction=correction)
    info = planned.info.model_copy(update={"corpus": job})
    check_output(output, corpus, info, planned.items, store.folder)
    return PlannedCorpus(replace(planned, info=info), corpus)


def predict_corpus(planned: PlannedCorpus, store: Store, progress: Progress | None) -> Summary:
    copy = planned.run.info.experiment.dataset
    assert copy is not None
    summary = start(planned.run, store, progress, copies={copy.path: planned.corpus.table.path})
    assert isinstance(summary.run, CorpusRun)
    deliver(summary.run, planned.corpus)
    return summary
