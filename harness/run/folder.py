"""One run's folder: the files from which everything else is derived."""

import math
import os
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from pydantic import ValidationError

from harness.inputs.dataset import Item
from harness.language import tr
from harness.lazy import Spool
from harness.model.types import Ending, Reply, Usage
from harness.run.disk import damaged, go_through, read_json, read_lines, write_json
from harness.run.info import RunInfo
from harness.run.location import name_of
from harness.run.migration import request_hashes, upgrade_info
from harness.run.records import STATUSES, Charge, Record, Records
from harness.run.types import Run, make_run
from harness.scoring.arrays import finder
from harness.text import shared

INFO, ITEMS, RECORDS, METRICS = "run.json", "items.jsonl", "records.jsonl", "metrics.json"
OVERHEAD, BATCHES = "overhead.jsonl", "batches.npz"

_OUTCOMES: dict[str, Ending] = {"ok": "answered", "unparsed": "answered", "refused": "refused", "failed": "failed"}


def read_info(folder: Path) -> RunInfo:
    try:
        return RunInfo.model_validate(upgrade_info(read_json(folder / INFO)))
    except ValidationError as error:
        raise damaged(folder / INFO, tr("see {key}", key=".".join(map(str, error.errors()[0]["loc"])))) from None


def read_run(folder: Path, *, with_records: bool = True) -> Run:
    info = read_info(folder)
    info = info.model_copy(update={"run": name_of(folder, info.run)})
    labels, ids = _labels(info), array("q")

    def item(line: dict[str, Any]) -> Item:
        return Item(line["id"], line["text"], labels[line["gold"]], line["key"], line["row"])

    spool = Spool(item, folder.resolve() / ITEMS, held=_held(info))

    def take_item(line: dict[str, Any], start: int) -> None:
        spool.append(item(line), start)
        ids.append(hash(line["id"]))

    go_through(folder / ITEMS, take_item)
    items = spool if info.corpus else list(spool)
    if len(items) != info.items:
        raise damaged(
            folder / ITEMS, tr("it has {found:,} of the run's {total:,} items", found=len(items), total=info.items)
        )
    if not with_records:
        return make_run(folder, info, items)
    position_of, record = finder(np.asarray(ids)), _record_reader(info, items)
    records = Records(Spool(record, folder.resolve() / RECORDS, held=_held(info)))
    go_through(folder / RECORDS, lambda line, start: records.add(position_of(line["id"]), record(line), start))

    def charge(line: dict[str, Any]) -> Charge:
        return Charge(line["time"], line["usage"] and Usage(**line["usage"]), line.get("batched", False))

    overhead = read_lines(folder / OVERHEAD, charge) if (folder / OVERHEAD).exists() else []
    return make_run(folder, info, items, records, overhead)


def written_run(folder: Path, info: RunInfo, items: Sequence[Item], records: Sequence[Record]) -> Run:
    """The run that `write_run` has just stored. Only a scored run begins with records."""
    held = Records(Spool(_record_reader(info, items), folder.resolve() / RECORDS, held=_held(info)))
    positions = {item.id: position for position, item in enumerate(items)} if records else {}
    for record in records:
        held.add(positions[record.id], record)
    return make_run(folder, info, items, held)


def _held(info: RunInfo) -> float | None:
    """Scores need every post, so a scored run is held whole."""
    return None if info.corpus else math.inf


def _labels(info: RunInfo) -> dict[str | None, str | None]:
    """Looking a label up checks it, and leaves one copy of its text."""
    return {label: label for label in (*info.experiment.labels, None)}


def _record_reader(info: RunInfo, items: Sequence[Item]) -> Callable[[dict[str, Any]], Record]:
    labels, repeats, hash_of = _labels(info), range(info.experiment.repeats), request_hashes(info, items)

    def record(line: dict[str, Any]) -> Record:
        if line["status"] not in STATUSES or line["repeat"] not in repeats:
            raise ValueError("unknown status or repeat")
        fields = line["status"], labels[line["predicted"]], _reply(line), line["origin"], line["receipt"]
        return Record(line["id"], line["repeat"], *fields, line.get("request") or hash_of(line["id"], line["origin"]))

    return record


def first_replies(folder: Path, most: int) -> list[Reply]:
    """The model's answers among a run's first records."""
    return [reply for reply in read_lines(folder / RECORDS, _reply, most) if reply.outcome in ("answered", "cut_off")]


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
        line.get("time"),
        line.get("logprobs"),
        "in_schema" in line,
        "batched" in line,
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
        "request": record.request,
        "cut_off": reply.outcome == "cut_off" or None,
        "error": reply.error,
        "usage": reply.usage,
        "latency": reply.latency and round(reply.latency, 4),
        "model": reply.model,
        "fingerprint": reply.fingerprint,
        "time": reply.time,
        "logprobs": reply.logprobs,
        "in_schema": reply.in_schema or None,
        "batched": reply.batched or None,
    }
    line.update({key: value for key, value in optional.items() if value is not None})
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def write_info(folder: Path, info: RunInfo) -> None:
    write_json(folder / INFO, info.model_dump(mode="json", by_alias=True))


def write_run(folder: Path, info: RunInfo, items: Sequence[Item], records: Sequence[Record]) -> None:
    write_info(folder, info)
    with (folder / ITEMS).open("wb") as file:
        file.writelines(orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE) for item in items)
    by_id = {item.id: item for item in items} if records else {}
    with (folder / RECORDS).open("wb") as file:
        file.writelines(_record_line(by_id[record.id], record) for record in records)


def append_charge(folder: Path, charge: Charge) -> None:
    with (folder / OVERHEAD).open("ab") as file:
        file.write(orjson.dumps(charge._asdict(), option=orjson.OPT_APPEND_NEWLINE))


@contextmanager
def appending(folder: Path) -> Iterator[Callable[[Item, Record], int]]:
    """Each record goes to the system at once, so killing the process loses none. It gives the line's start."""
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

        end = file.seek(0, os.SEEK_END)

        def append(item: Item, record: Record) -> int:
            nonlocal end
            start = end
            end += file.write(_record_line(item, record))
            file.flush()
            return start

        yield append
        file.flush()
        os.fsync(file.fileno())
