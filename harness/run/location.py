"""What follows from where a run's folder is: its name, and how a command finds it."""

import os
from collections.abc import Sequence
from pathlib import Path

from harness.text import command_line, printable

BASELINES = "baselines"


def default_runs_folder() -> Path:
    return Path(os.environ.get("HARNESS_RUNS_DIR") or "runs")


def is_baseline(folder: Path) -> bool:
    return folder.resolve().parent.name == BASELINES


def name_of(folder: Path, stored: str) -> str:
    """A run goes by its folder's name, also once that is renamed. A baseline keeps that of the run that was pinned."""
    return stored if is_baseline(folder) else printable(folder.resolve().name)


def reference_to(folder: Path, runs_folder: Path) -> str:
    """How a command that looks in `runs_folder` names this run."""
    folder_there = runs_folder / folder.name
    # A leading dash would make an option of the name.
    if folder_there.resolve() == folder.resolve() and not folder.name.startswith("-"):
        return folder.name
    return str(folder)


def command_on(command: str, *folders: Path, more: Sequence[str] = ()) -> str:
    """A command about some runs, which finds them wherever they are kept."""
    runs_folder = folders[-1].parent.parent if is_baseline(folders[-1]) else folders[-1].parent
    elsewhere = runs_folder.resolve() != default_runs_folder().resolve()
    runs = [reference_to(folder, runs_folder) for folder in folders]
    return command_line([*command.split(), *runs, *more, *(["--runs-dir", runs_folder] if elsewhere else [])])


def resume_command(folder: Path) -> str:
    return command_on("resume", folder)
