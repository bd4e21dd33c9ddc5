"""The runs folder: naming runs, finding them, and pinning baselines."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from harness.errors import InputError, warn
from harness.inputs.dataset import Item
from harness.inputs.names import check_name
from harness.language import presume_language, tr
from harness.run.disk import draft_folder, keep_out_of_git, read_json
from harness.run.folder import INFO, append_charge, read_run, write_info, write_run, written_run
from harness.run.info import RunInfo
from harness.run.location import BASELINES, default_runs_folder, is_baseline, resume_command
from harness.run.records import Record
from harness.run.types import Run
from harness.text import excerpt, listing, suggestion

COMPARISONS, CACHE = "comparisons", ".cache"
_RETIRED = ".retired"
_CACHE_FILE = "replies.sqlite"
_RESERVED = ("latest", "previous", "baseline", BASELINES, COMPARISONS)


@dataclass(frozen=True)
class Entry:
    """What a look at run.json tells, without reading the run."""

    folder: Path
    experiment: str
    created: datetime
    info: dict[str, Any]

    @property
    def is_corpus(self) -> bool:
        return bool(self.info.get("corpus"))


class Store:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = Path(folder or default_runs_folder())

    def baselines(self) -> "Store":
        return Store(self.folder / BASELINES)

    def has_cache(self) -> bool:
        return (self.folder / CACHE / _CACHE_FILE).is_file()

    def cache_file(self) -> Path:
        return keep_out_of_git(self.folder / CACHE) / _CACHE_FILE

    def comparison_file(self, a: Run, b: Run) -> Path:
        return self._report_file(self.comparison_name(a, b))

    def review_file(self, mark: str) -> Path:
        return self._report_file(f"shares-{mark}.html")

    def ranking_file(self, mark: str) -> Path:
        return self._report_file(f"ranking-{mark}.html")

    def _report_file(self, name: str) -> Path:
        """Runs that one may only read can still be judged. Their report then goes to a temporary folder."""
        with suppress(OSError):
            path = keep_out_of_git(self.folder / COMPARISONS) / name
            if os.access(path if path.exists() else path.parent, os.W_OK):
                return path
        return Path(tempfile.mkdtemp(prefix="harness-")) / name

    @staticmethod
    def comparison_name(a: Run, b: Run) -> str:
        names = (f"baseline-{run.name}" if is_baseline(run.folder) else run.name for run in (a, b))
        stem = "--".join(re.sub(r"[^\w.-]", "_", name).encode()[-110:].decode(errors="ignore") for name in names)
        return f"{stem.lstrip('.')}.html"

    def check_free(self, name: str | None) -> None:
        if name is None:
            return
        if check_name(name).lower() in _RESERVED:
            raise InputError(
                tr("A run can't be called {name}, which has a meaning of its own. Choose another name.", name=name)
            )
        if (self.folder / name).exists():
            raise InputError(
                tr(
                    "The run {run} already exists in {folder}, and a run is never overwritten. "
                    "Choose another --name, or finish that one with: {resume}",
                    run=name,
                    folder=self.folder,
                    resume=resume_command(self.folder / name),
                )
            )

    def create(
        self,
        info: RunInfo,
        items: Sequence[Item],
        records: Iterable[Record] = (),
        copies: Mapping[str, Path] = {},
    ) -> Run:
        """Stores a new run. One with no name yet is named after its experiment and the time."""
        records = list(records)
        stem = f"{info.experiment.name[:40]}-{info.created.astimezone():%Y%m%d-%H%M%S}"
        names = iter([info.run]) if info.run else (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        with draft_folder(self.folder) as draft:
            write_run(keep_out_of_git(draft), info, items, records)
            for name, source in copies.items():
                shutil.copyfile(source, draft / name)
            for name in names:
                named = info.model_copy(update={"run": name})
                write_info(draft, named)
                try:
                    return written_run(draft.rename(self.folder / name), named, items, records)
                except OSError:  # another process may have taken the name a moment ago
                    if not (self.folder / name).exists():
                        raise
        raise InputError(
            tr("The run {run} already exists in {folder}. Choose another --name.", run=info.run, folder=self.folder)
        )

    def entries(self, experiment: str | None = None, *, strict: bool = False) -> list[Entry]:
        """Oldest first. A run that can't be read gives a warning, or an error if strict."""
        entries = []
        for folder in _run_folders(self.folder):
            try:
                entries.append(_entry(folder))
            except InputError as error:
                if strict:
                    raise
                warn(str(error))
        chosen = (entry for entry in entries if experiment in (None, entry.experiment))
        return sorted(chosen, key=lambda entry: (entry.created, entry.folder.name))

    def open(self, reference: str | Path, experiment: str | None = None) -> Run:
        return read_run(self.find(reference, experiment))

    def find(self, reference: str | Path, experiment: str | None = None) -> Path:
        """A name, a unique prefix, a folder, latest, previous or baseline. The command takes up its language."""
        folder = self._folder_of(reference, experiment)
        with suppress(InputError):  # Whoever reads the run says what is wrong with it.
            info = _entry(folder).info
            # Predictions that were scored with no experiment have no language of their own.
            if info.get("experiment_file") or info.get("templates"):
                presume_language(str(info["experiment"].get("language")))
        return folder

    def _folder_of(self, reference: str | Path, experiment: str | None) -> Path:
        if reference == "baseline":
            return self._baseline(experiment)
        if reference in ("latest", "previous"):
            return self._recent(str(reference), experiment)
        for folder in (self.folder / reference, Path(reference)):
            if (folder / INFO).is_file():
                return folder
        names = sorted(folder.name for folder in _run_folders(self.folder))
        matches = [name for name in names if reference and name.startswith(str(reference))]
        if len(matches) > 1:
            raise InputError(
                tr(
                    "{name} could mean several runs: {runs}. Type more of the name.",
                    name=reference,
                    runs=listing(matches),
                )
            )
        if not matches and Path(reference).suffix.lower() in (".yaml", ".yml"):
            raise InputError(
                tr(
                    "{path} is an experiment's file, where a run's name should stand. "
                    "`harness history --experiment {path}` lists its runs.",
                    path=reference,
                )
            )
        if not matches:
            advice = suggestion(str(reference), names) or " " + tr("`harness history` lists the runs.")
            message = tr("There is no run {run} in {folder}.", run=excerpt(str(reference), 200), folder=self.folder)
            raise InputError(message + advice)
        return self.folder / matches[0]

    def pin(self, run: Run) -> Path:
        """Makes the run its experiment's baseline, in a folder that git does not ignore."""
        target = self.folder / BASELINES / run.experiment.name
        retired = target.with_name(f".{target.name}{_RETIRED}")
        with draft_folder(target.parent) as draft:
            write_run(draft, run.info, run.items, [record for post in run.posts for record in post.records])
            for charge in run.overhead:
                append_charge(draft, charge)
            self._settle_pins()
            try:
                if target.exists():
                    target.rename(retired)
                return draft.rename(target)
            finally:
                self._settle_pins()

    def _settle_pins(self) -> None:
        """Replacing a folder takes two renames. If a pin stopped between them, the old baseline comes back."""
        for retired in (self.folder / BASELINES).glob(f".*{_RETIRED}"):
            target = retired.with_name(retired.name[1:].removesuffix(_RETIRED))
            if target.exists():
                shutil.rmtree(retired, ignore_errors=True)
            else:
                retired.rename(target)

    def _recent(self, which: str, experiment: str | None) -> Path:
        # Passing over an unreadable run could silently pick the wrong one.
        entries = self.entries(experiment, strict=True)
        _require_one_experiment(which, {entry.experiment for entry in entries})
        back = 1 if which == "latest" else 2
        if len(entries) < back:
            fields = {"which": which, "experiment": experiment, "folder": self.folder}
            raise InputError(
                tr("There is no {which} run of {experiment} in {folder}. Make one with `harness run`.", **fields)
                if experiment
                else tr("There is no {which} run in {folder}. Make one with `harness run`.", **fields)
            )
        return entries[-back].folder

    def _baseline(self, experiment: str | None) -> Path:
        self._settle_pins()
        found = [folder for folder in _run_folders(self.folder / BASELINES) if experiment in (None, folder.name)]
        _require_one_experiment("baseline", {folder.name for folder in found})
        if not found:
            raise InputError(
                tr(
                    "There is no baseline in {folder}. Make one with: harness accept EXP",
                    folder=self.folder / BASELINES / (experiment or ""),
                )
            )
        return found[0]


def _run_folders(parent: Path) -> list[Path]:
    return [path.parent for path in parent.glob(f"*/{INFO}") if not path.parent.name.startswith(".")]


def _entry(folder: Path) -> Entry:
    info = read_json(folder / INFO)
    try:
        return Entry(folder, info["experiment"]["name"], datetime.fromisoformat(info["created"]), info)
    except (KeyError, TypeError, ValueError):
        raise InputError(tr("{path} does not describe a run. Move that folder away.", path=folder / INFO)) from None


def _require_one_experiment(word: str, experiments: set[str]) -> None:
    if len(experiments) > 1:
        names = listing(sorted(experiments))
        raise InputError(
            tr(
                "`{word}` could mean several experiments: {names}. Choose one with --experiment.",
                word=word,
                names=names,
            )
        )
