"""What is known of a labelled file beyond its cells: its experiment, its columns, and the last run on it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.inputs.dataset import Dataset, Source, load_either, load_sheet
from harness.inputs.experiment import Experiment
from harness.inputs.experiment_file import load_experiment, relative_path
from harness.inputs.names import DEFAULT_EXPERIMENT
from harness.language import keeping_language
from harness.run.location import reference_to
from harness.run.store import Entry, Store
from harness.run.types import Run
from harness.scoring.labels import Labels

_HOW_TO_READ = ("text", "label", "sheet", "encoding", "columns")


@dataclass(frozen=True)
class Origin:
    source: Source
    """What the user said of the file, completed by its experiment."""
    experiment: Experiment | None
    file: Path | None
    """The experiment's."""
    run: Entry | None

    @property
    def labels_of_run(self) -> Labels | None:
        stored = self.run.info["experiment"] if self.run else None
        return Labels(stored["labels"], stored.get("aliases")) if stored else None

    def command_for(self, copy: Source, labels: Iterable[str], *, rescore: bool = False) -> list[str]:
        """The command that scores a copy of the file, which uses these labels. `rescore` prefers stored replies."""
        file = self.file or _usual_experiment(labels)
        if file is None:
            folder = [str(unused_path(Path("experiment"), "new"))] if DEFAULT_EXPERIMENT.exists() else []
            return ["init", *folder, "--from", str(copy.path), *reading_options(copy)]
        if rescore and self.run:
            run = reference_to(self.run.folder, self.run.folder.parent)
            return ["rescore", run, str(file), *self._settings(copy, file.parent)]
        return ["run", str(file), *self._settings(copy, file.parent)]

    def _settings(self, copy: Source, folder: Path) -> list[str]:
        """The options that point the experiment in this folder at a copy of the file."""
        path = relative_path(copy.path, folder)
        own = self.experiment.dataset if self.experiment else None
        if own and _same_file(folder / own.path, self.source.path) and _how(own.source(folder)) == _how(copy):
            return ["--set", f"dataset.path={path}"]  # This form keeps its ids and slices.
        values = {"dataset": path} | {f"dataset.{key}": value for key, value in _how(copy).items()}
        return [word for key, value in values.items() for word in ("--set", f"{key}={value}")]


def find_origin(given: Source, file: Path | None, store: Store) -> Origin:
    """The experiment is the one in `file`, or else that of the latest run on the same dataset."""
    experiment = load_experiment(file) if file else None
    entries = store.entries(experiment.name if experiment else None)[::-1]
    run = next((entry for entry in entries if _was_on(entry, given.path, store)), None)
    if run and not experiment:
        file = _file_of(run.folder, entries, store)
        experiment = load_experiment(file) if file else None

    # A run knows the columns also where `--set` named them, but the experiment's file is the newer word.
    known = (run.info["experiment"].get("dataset") or {}) if run else {}
    if file and experiment and experiment.dataset and _same_file(file.parent / experiment.dataset.path, given.path):
        known = experiment.dataset.model_dump()
    how: dict[str, Any] = {key: getattr(given, key) or known.get(key) for key in _HOW_TO_READ}
    return Origin(replace(given, **how), experiment, file, run)


def open_sheet(source: Source, like: Source | None) -> tuple[Source, Dataset]:
    """A sheet with our columns, or else with the columns of `like`, as when somebody labels a copy of the dataset."""
    return load_either(source, source.named_like(like), load_sheet)


def columns_of(experiment: Experiment | None) -> Source | None:
    return experiment.dataset.source(Path()) if experiment and experiment.dataset else None


def dataset_of_run(run: Run, store: Store) -> Path | None:
    """Where the run's dataset lies today, if it can be found."""
    file, settings = _file_of(run.folder, store.entries(run.experiment.name)[::-1], store), run.experiment.dataset
    path = file.parent / settings.path if file and settings else Path(run.info.dataset.file)
    return Path(relative_path(path, Path.cwd())) if path.is_file() else None


def file_of_experiment(name: str, store: Store) -> Path | None:
    """The file from which its latest run was made, if that is still there."""
    entries = store.entries(name)[::-1]
    return _file_of(entries[0].folder, entries, store) if entries else None


def reading_options(source: Source) -> list[str]:
    """The command line's words for how the file is read."""
    values = _how(source) | ({"columns": ",".join(source.columns)} if source.columns else {})
    return [word for key, value in values.items() for word in (f"--{key}", value)]


def unused_path(like: Path, word: str) -> Path:
    """A name for a hint that no file has yet. Old Excel files can be read, but not written."""
    suffix = ".xlsx" if like.suffix.lower() == ".xls" else like.suffix
    names = (like.with_name(f"{like.stem}-{word}{number if number > 1 else ''}{suffix}") for number in count(1))
    return next(name for name in names if not name.exists())


def _usual_experiment(labels: Iterable[str]) -> Path | None:
    """The working folder's own experiment, if it has one that knows these labels."""
    with suppress(InputError), keeping_language():
        if all(map(load_experiment(DEFAULT_EXPERIMENT).label_set.find, labels)):
            return DEFAULT_EXPERIMENT
    return None


def _file_of(folder: Path, entries: Sequence[Entry], store: Store) -> Path | None:
    """A run's experiment file. A rescored or pinned run may name none, but others of its experiment do."""
    own = [entry for entry in entries if entry.folder == folder]
    kin = (entry for entry in [*own, *entries] if not own or entry.experiment == own[0].experiment)
    return next((file for entry in kin if (file := _file_named_by(entry, store)) and file.is_file()), None)


def _was_on(entry: Entry, dataset: Path, store: Store) -> bool:
    info = entry.info
    if info.get("corpus") or not info.get("finished") or info.get("dataset", {}).get("file") != dataset.name:
        return False
    file, settings = _file_named_by(entry, store), info["experiment"].get("dataset")
    return not (file and settings) or _same_file(file.parent / settings["path"], dataset)


def _file_named_by(entry: Entry, store: Store) -> Path | None:
    stored = entry.info.get("experiment_file")
    return Path(relative_path(store.folder / stored, Path.cwd())) if stored else None


def _same_file(one: Path, other: Path) -> bool:
    return one.resolve() == other.resolve()


def _how(source: Source) -> dict[str, str]:
    """Each setting that is not the default, as `--set` takes it."""
    values = {key: value for key in _HOW_TO_READ if (value := getattr(source, key))}
    return {key: value if isinstance(value, str) else f"[{','.join(value)}]" for key, value in values.items()}
