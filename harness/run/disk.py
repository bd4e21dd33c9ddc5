"""Reading and writing in the runs folder, so that neither a crash nor a second process loses anything."""

import os
import secrets
import shutil
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import orjson

from harness.errors import InputError
from harness.foreign import retold
from harness.language import tr
from harness.run.info import FORMAT

T = TypeVar("T")


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = orjson.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise damaged(path, error) from None
    if not isinstance(value, dict):
        raise damaged(path, tr("it holds no JSON object"))
    if isinstance(version := value.get("format"), int) and version > FORMAT:
        raise InputError(
            tr(
                "{path} has run format {version}, which a newer harness wrote; this one reads up to format {ours}. "
                "Upgrade harness.",
                path=path,
                version=version,
                ours=FORMAT,
            )
        )
    return value


def read_lines(path: Path, convert: Callable[[dict[str, Any]], T], most: int | None = None) -> list[T]:
    values: list[T] = []
    go_through(path, lambda line, _: values.append(convert(line)), most)
    return values


def go_through(path: Path, take: Callable[[dict[str, Any], int], None], most: int | None = None) -> None:
    """Gives `take` each line's JSON, and where in the file it begins."""
    start = 0
    try:
        with path.open("rb") as lines:
            for number, line in enumerate(islice(lines, most), 1):
                try:
                    take(orjson.loads(line), start)
                except (ValueError, KeyError, TypeError, struct.error):
                    # A last line with no end was torn by a crash. Any other is damage.
                    if line.endswith(b"\n") and line.strip():
                        raise damaged(path, tr("line {number} can't be read", number=number)) from None
                start += len(line)
    except OSError as error:
        raise damaged(path, error) from None


def damaged(path: Path, cause: object) -> InputError:
    cause = retold(cause.strerror) if isinstance(cause, OSError) else cause
    return InputError(
        tr("{path} is damaged: {cause}. Restore it, or move that run's folder away.", path=path, cause=cause)
    )


def write_json(path: Path, value: object) -> None:
    """All or nothing, whenever the process dies."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    draft.write_bytes(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    draft.replace(path)


def sync(path: Path) -> None:
    """What was written to the file is on the disk afterwards, whatever happens to the power."""
    with path.open("ab") as file:
        os.fsync(file.fileno())


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder to fill and then rename, so that no one ever sees half a run."""
    draft = parent / f".draft-{secrets.token_hex(4)}"
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise InputError(
            tr(
                "Can't write to {folder}: {cause}. Choose a folder with --runs-dir.",
                folder=parent,
                cause=retold(error.strerror),
            )
        ) from None
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def keep_out_of_git(folder: Path) -> Path:
    """Each folder ignores itself, which leaves the user's own files, and the baselines, alone."""
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_bytes(b"*\n")
    return folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    if not os.access(folder, os.W_OK):  # Nobody with our rights can be writing here, and neither can we.
        yield
        return
    try:
        with FileLock(folder / ".lock", timeout=0):
            yield
    except Timeout:
        raise InputError(
            tr("Another process is writing the run in {folder}. Wait for it, or stop it.", folder=folder)
        ) from None
