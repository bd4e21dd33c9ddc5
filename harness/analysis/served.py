"""Which models answered. A gateway may send some requests to another model than the one asked for."""

from collections.abc import Sequence

import numpy as np

from harness.analysis.findings import ServedModel
from harness.run.records import Record
from harness.run.types import Run, ScoredRun
from harness.scoring.answers import Answers
from harness.scoring.scores import score


def served_models(run: Run) -> tuple[ServedModel, ...]:
    """Each model with its count and, where the run has scores, those of its own replies."""
    if not (isinstance(run, ScoredRun) and run.complete):
        return tuple(ServedModel(name, count, None, None) for name, count in run.models.items())
    gold = {item.id: item.gold or "" for item in run.items}
    records = run.replies(lambda kind: kind.answered)
    return tuple(
        _scored(name, [record for record in records if record.reply.model == name], gold, run.experiment.labels)
        for name in run.models
    )


def _scored(name: str, records: list[Record], gold: dict[str, str], labels: Sequence[str]) -> ServedModel:
    code = {label: index for index, label in enumerate(labels)}
    predicted = np.array([[code.get(record.predicted or "", len(labels))] for record in records])
    answers = Answers(
        labels=tuple(labels),
        gold=np.array([code[gold[record.id]] for record in records]),
        predicted=predicted,
        exact=np.zeros(predicted.shape, bool),
        cluster=np.arange(len(records)),
    )
    metrics = score(answers, intervals=False).metrics
    return ServedModel(name, len(records), metrics["accuracy"], metrics["macro_f1"])
