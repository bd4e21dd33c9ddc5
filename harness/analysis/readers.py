"""Keeps a change in our own reader from passing for a change in the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.analysis.findings import Finding
from harness.run.records import Record, reader_of
from harness.run.types import AnyRun
from harness.scoring.parse import READER_VERSION


@dataclass(frozen=True)
class ReadAgain(Finding):
    code = "read_again"
    run: str
    changed: int
    """How many of its replies today's reader reads differently."""


@dataclass(frozen=True)
class TwoReaders(Finding):
    """The run was resumed by another version than began it."""

    code = "two_readers"
    run: str


def read_alike(runs: Sequence[AnyRun]) -> tuple[list[AnyRun], list[Finding]]:
    """The runs as one version of the reader reads them: their own if they share it, or else today's.

    Nothing is stored, so each run keeps its own readings.
    """
    if len({version for run in runs for version in run.info.readers}) < 2:
        return list(runs), []
    alike: list[AnyRun] = []
    findings: list[Finding] = []
    for run in runs:
        again = _read_again(run) if set(run.info.readers) - {READER_VERSION} else run
        if again is not run:
            unlabelled = len(run.experiment.labels)
            changed = int((again.outcomes.clip(max=unlabelled) != run.outcomes.clip(max=unlabelled)).sum())
            findings.append(ReadAgain(run.name, changed))
        alike.append(again)
    return alike, findings


def _read_again(run: AnyRun) -> AnyRun:
    read = reader_of(run.experiment)

    def again(record: Record) -> Record:
        status, label = read(record.reply)
        return record if label == record.predicted else replace(record, status=status, predicted=label)

    records = run.records.changed(again)
    return replace(run, info=run.info.model_copy(update={"readers": (READER_VERSION,)}), records=records)
