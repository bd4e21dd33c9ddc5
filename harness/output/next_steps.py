"""The natural next command, as its words."""

import filecmp
from contextlib import suppress
from itertools import count
from pathlib import Path

from harness.analysis.comparison import Comparison, Movement
from harness.analysis.history import History
from harness.analysis.matching import find_partners
from harness.analysis.nightly import Check
from harness.analysis.picking import PickedFromGrid
from harness.errors import InputError
from harness.inputs.experiment_file import load_experiment, relative_path
from harness.inputs.names import DEFAULT_EXPERIMENT
from harness.language import keeping_language
from harness.output.wording.comparison import Result
from harness.run.folder import ITEMS, read_run
from harness.run.location import reference_to
from harness.run.store import Store
from harness.run.types import CorpusRun, ImportedRun, Run, ScoredRun
from harness.scoring.labels import label_form

_RUNS_TRIED = 5


def after_run(run: Run, store: Store, mistakes_shown: bool) -> list[str]:
    reference = reference_to(run.folder, store.folder)
    if not run.complete:
        return ["resume", reference]
    if earlier := _earlier_to_compare(run, store):
        return ["compare", earlier, reference]
    return ["show", reference, *([] if isinstance(run, ScoredRun) and not mistakes_shown else ["--open"])]


def _earlier_to_compare(run: Run, store: Store) -> str | None:
    """The latest run before this one that `compare` would take."""
    earlier = [
        entry.folder
        for entry in store.entries(run.experiment.name)
        if entry.created < run.info.created and entry.info.get("finished")
        if entry.is_corpus == isinstance(run, CorpusRun)
        if set(map(label_form, entry.info["experiment"]["labels"])) == set(map(label_form, run.experiment.labels))
    ]
    for folder in reversed(earlier[-_RUNS_TRIED:]):
        with suppress(InputError, OSError):
            if not filecmp.cmp(folder / ITEMS, run.folder / ITEMS, shallow=False):
                find_partners(read_run(folder, with_records=False), run)
            return reference_to(folder, store.folder)
    return None


def after_comparison(result: Result | Check, store: Store) -> list[str]:
    if isinstance(result, Check):
        return ["history"] if result.passed else ["show", reference_to(result.comparison.runs.b.folder, store.folder)]
    a, b = (reference_to(run.folder, store.folder) for run in (result.runs.a, result.runs.b))
    if isinstance(result, Movement) and result.moved:
        sheets = (Path(f"disagreements{number if number > 1 else ''}.xlsx") for number in count(1))
        return ["sample", "--disagree", a, b, "-n", "50", "-o", str(next(path for path in sheets if not path.exists()))]
    if isinstance(result, Comparison) and result.verdict == "improved" and result.passed:
        pinnable = isinstance(result.runs.b, ScoredRun) and not result.runs.b.limited and len(result.runs.b.models) < 2
        # The best of several owes something to luck, which a baseline would keep for every night.
        lucky = any(isinstance(finding, PickedFromGrid) for finding in result.findings)
        return ["accept" if pinnable and not lucky else "show", b]
    return ["show", b]


def after_accepting(run: Run, store: Store) -> list[str]:
    """Predictions from a file may have no experiment to check, and can still be compared with."""
    if isinstance(run, ImportedRun) and not run.info.experiment_file:
        return ["compare", "baseline", "latest", "--experiment", run.experiment.name]
    return ["check", *as_it_was_run(run, store)]


def after_history(history: History, store: Store) -> list[str]:
    if not history.runs:
        return ["run", str(DEFAULT_EXPERIMENT), "--dry-run"] if DEFAULT_EXPERIMENT.is_file() else ["init"]
    last = history.runs[-1]
    scored = [past.run for past in history.runs if past.metrics and past.experiment == last.experiment]
    with suppress(InputError):
        if scored and (earlier := _earlier_to_compare(read_run(store.folder / scored[-1], with_records=False), store)):
            return ["compare", earlier, reference_to(store.folder / scored[-1], store.folder)]
    return ["show", reference_to(store.folder / last.run, store.folder)]


def experiment_path(run: Run, store: Store) -> str:
    file = run.info.experiment_file
    return relative_path(store.folder / file, Path.cwd()) if file else "EXP"


def as_it_was_run(run: Run, store: Store) -> list[str]:
    """The run's experiment file, and the options that give it the run's prompt, model and dataset."""
    file = Path(experiment_path(run, store))
    words, used = [file.as_posix()], run.experiment
    with suppress(InputError), keeping_language():
        written = load_experiment(file)
        if used.prompt and used.prompt != written.prompt:
            words += ["--prompt", relative_path(file.parent / used.prompt, Path.cwd())]
        if used.model and written.model:
            model = written.model.resolved()
            if used.model.provider and used.model.provider != model.provider:
                words += ["--provider", used.model.provider]
            if used.model.provider != "builtin" and used.model.name and used.model.name != model.name:
                words += ["--model", used.model.name]
        if used.dataset and written.dataset and used.dataset.path != written.dataset.path:
            # `dataset.path` keeps the file's ids and slices, and `dataset` drops them.
            same_way = used.dataset.model_copy(update={"path": written.dataset.path}) == written.dataset
            words += ["--set", f"{'dataset.path' if same_way else 'dataset'}={used.dataset.path}"]
    return words
