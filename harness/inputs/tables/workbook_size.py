"""Measures an xlsx file before it is loaded.

The reader sets memory aside for every cell up to the farthest, and for each use of a shared string.
When there is too little it ends the process, so a small file must not get to ask for too much.
"""

import io
import re
import zipfile
from collections.abc import Iterator

from harness.inputs.tables.problems import Problems
from harness.inputs.tables.raw import check_size
from harness.inputs.text_file import MAX_BYTES
from harness.language import tr

MAX_UNPACKED = 500_000_000
MAX_INFLATION = 200
_SMALL = 50_000_000
"""Below this, any inflation is harmless."""

# A cell that has only a style closes its own tag, and costs nothing.
_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d+"[^<>]*+(?<!/)>')
_ROW = re.compile(rb' r="[A-Z]{1,3}(\d{1,10})"[^<>]*+(?<!/)>')
_STRING_USE = re.compile(rb' t="s"[^<>]*+>\s*<(?:\w+:)?v>(\d{1,10})<')
_STRING_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")


def check_xlsx(data: bytes, problems: Problems) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        if "xl/workbook.xml" not in parts:
            raise problems.fatal(tr("this is an archive, but no .xlsx workbook. Unpack it, or save it as .xlsx."))
        unpacked = sum(part.file_size for part in archive.infolist())
        if unpacked > min(MAX_UNPACKED, max(_SMALL, MAX_INFLATION * len(data))):
            raise problems.fatal(
                tr(
                    "the workbook unpacks to {size:,} MB. The limit is {limit} MB, "
                    "or {times} times the file's size. Save the sheet as CSV.",
                    size=unpacked // 10**6,
                    limit=MAX_UNPACKED // 10**6,
                    times=MAX_INFLATION,
                )
            )
        strings = parts.get("xl/sharedstrings.xml")
        sizes = [len(string) for string in _STRING_END.split(archive.read(strings))] if strings else []
        sheets = [name for path, name in parts.items() if path.startswith("xl/worksheets/")]
        if sum(_check_sheet(_chunks(archive, name), sizes, problems) for name in sheets) > MAX_BYTES:
            raise problems.fatal(
                tr("the cells hold more than the limit of {n} MB of text. Split the file.", n=MAX_BYTES // 10**6)
            )


def _check_sheet(chunks: Iterator[bytes], sizes: list[int], problems: Problems) -> int:
    """Checks how far the sheet reaches, and returns the bytes of shared strings that its cells hold."""
    height = width = used = 0
    for chunk in chunks:
        height = max(height, 0, *map(int, set(_ROW.findall(chunk))))
        width = max(width, 0, *map(_column_number, set(_COLUMN.findall(chunk))))
        advice = tr(
            "A sheet reaches to row {height:,} and column {width:,}. "
            "If that is a stray cell, delete it (Ctrl+End goes there); otherwise split the file.",
            height=height,
            width=width,
        )
        check_size(problems, height - 1, width, advice)
        used += sum(sizes[index] for index in map(int, _STRING_USE.findall(chunk)) if index < len(sizes))
    return used


def _chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A sheet's XML in pieces, cut between rows."""
    rest = b""
    with archive.open(name) as part:
        while more := part.read(4_000_000):
            chunk = rest + more
            end = chunk.rfind(b"row>") + 1 or len(chunk)
            rest = chunk[end:]
            yield chunk[:end]
    yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
