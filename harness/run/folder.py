"""One run's folder: the three files from which everything else is derived."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pydantic import ValidationError

from harness.errors import InputError
from harness.inputs.dataset import Item
from harness.model.types import Outcome, Reply, Usage
from harness.run.types import FORMAT, STATUSES, Record, Run, RunInfo
from harness.text import shared

INFO, ITEMS, RECORDS, METRICS = "run.json", "items.jsonl", "records.jsonl", "metrics.json"

_OUTCOMES: dict[str, Outcome] = {"ok": "answered", "unparsed": "answered", "refused": "refused", "failed": "failed"}

T = TypeVar("T")


def read_json(path: Path) -> dict[str, Any]:
    try:
        value = orjson.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise _damaged(path, error) from None
    if not isinstance(value, dict):
        raise _damaged(path, "it holds no JSON object")
    if isinstance(version := value.get("format"), int) and version > FORMAT:
        raise InputError(
            f"{path} has run format {version}, which a newer harness wrote; this one reads up to "
            f"format {FORMAT}. Upgrade harness."
        )
    return value


def read_run(folder: Path) -> Run:
    try:
        info = RunInfo.model_validate(read_json(folder / INFO))
    except ValidationError as error:
        raise _damaged(folder / INFO, f"see {'.'.join(map(str, error.errors()[0]['loc']))}") from None
    labels = {label: label for label in info.experiment.labels} | {None: None}
    items = _read_lines(
        folder / ITEMS, lambda line: Item(line["id"], line["text"], labels[line["gold"]], line["key"], line["row"])
    )
    if len(items) != info.items:
        raise _damaged(folder / ITEMS, f"it has {len(items):,} of the run's {info.items:,} items")
    ids = {item.id: item.id for item in items}

    def record(line: dict[str, Any]) -> Record:
        if line["status"] not in STATUSES or line["repeat"] not in range(info.experiment.repeats):
            raise ValueError("unknown status or repeat")
        fields = line["status"], labels[line["predicted"]], _reply(line), line["origin"], line["receipt"]
        return Record(ids[line["id"]], line["repeat"], *fields)

    return Run(folder, info, items, _read_lines(folder / RECORDS, record))


def _read_lines(path: Path, convert: Callable[[dict[str, Any]], T]) -> list[T]:
    values = []
    try:
        with path.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    values.append(convert(orjson.loads(line)))
                except (ValueError, KeyError, TypeError):
                    # A last line with no end was torn by a crash. Any other is damage.
                    if line.endswith(b"\n") and line.strip():
                        raise _damaged(path, f"line {number} can't be read") from None
    except OSError as error:
        raise _damaged(path, error) from None
    return values


def _damaged(path: Path, cause: object) -> InputError:
    cause = cause.strerror if isinstance(cause, OSError) else cause
    return InputError(f"{path} is damaged: {cause}. Restore it, or move that run's folder away.")


def _reply(line: dict[str, Any]) -> Reply:
    model, fingerprint = line.get("model"), line.get("fingerprint")
    return Reply(
        "cut_off" if line.get("cut_off") else _OUTCOMES[line["status"]],
        shared(line["reply"]),
        line.get("error"),
        Usage(**line["usage"]) if "usage" in line else None,
        line.get("latency"),
        model and shared(model),
        fingerprint and shared(fingerprint),
    )


def _record_line(item: Item, record: Record) -> bytes:
    reply = record.reply
    line: dict[str, object] = {
        "id": item.id,
        "repeat": record.repeat,
        "text": item.text,
        "gold": item.gold,
        "reply": reply.text,
        "predicted": record.predicted,
        "status": record.status,
        "origin": record.origin,
        "receipt": record.receipt,
    }
    optional = {
        "cut_off": reply.outcome == "cut_off" or None,
        "error": reply.error,
        "usage": reply.usage,
        "latency": reply.latency and round(reply.latency, 4),
        "model": reply.model,
        "fingerprint": reply.fingerprint,
    }
    line.update({key: value for key, value in optional.items() if value is not None})
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def write_json(path: Path, value: object) -> None:
    """All or nothing, whenever the process dies."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    draft.write_bytes(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    draft.replace(path)


def write_info(folder: Path, info: RunInfo) -> None:
    write_json(folder / INFO, info.model_dump(mode="json", by_alias=True))


def write_run(folder: Path, info: RunInfo, items: list[Item], records: Iterable[Record]) -> None:
    write_info(folder, info)
    with (folder / ITEMS).open("wb") as file:
        file.writelines(orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE) for item in items)
    by_id = {item.id: item for item in items}
    with (folder / RECORDS).open("wb") as file:
        file.writelines(_record_line(by_id[record.id], record) for record in records)


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder to fill and then rename, so that no one ever sees half a run."""
    draft = parent / f".draft-{secrets.token_hex(4)}"
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"Can't write to {parent}: {error.strerror}. Choose a folder with --runs-dir.") from None
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def keep_out_of_git(folder: Path) -> Path:
    """Each folder ignores itself, which leaves the user's own files, and the baselines, alone."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_bytes(b"*\n")
    return folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        with FileLock(folder / ".lock", timeout=0):
            yield
    except Timeout:
        raise InputError(f"Another process is writing the run in {folder}. Wait for it, or stop it.") from None


@contextmanager
def appending(folder: Path) -> Iterator[Callable[[Item, Record], None]]:
    """Each record goes to the system at once, so killing the process loses none."""
    with (folder / RECORDS).open("r+b") as file:
        last = b"\n"
        for last in file:  # noqa: B007
            pass
        if not last.endswith(b"\n"):
            try:
                orjson.loads(last)
                file.write(b"\n")
            except ValueError:
                file.seek(-len(last), os.SEEK_END)
                file.truncate()

        def append(item: Item, record: Record) -> None:
            file.write(_record_line(item, record))
            file.flush()

        yield append
        file.flush()
        os.fsync(file.fileno())
