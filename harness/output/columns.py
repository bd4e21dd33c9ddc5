"""The columns that `keep` and `confidence` add to the output of `predict`, and to predictions.csv."""

from harness.inputs.experiment import RAW_REPLY
from harness.run.confidence import confidence_reader
from harness.run.info import RunInfo
from harness.run.kept import cell_of, field_in
from harness.run.records import Record
from harness.text import fold


class AddedColumns:
    def __init__(self, info: RunInfo, *, with_reply: bool = True) -> None:
        experiment = info.experiment
        self._kept = [name for name in experiment.keep if with_reply or name != RAW_REPLY]
        self._confidence = confidence_reader(experiment) if experiment.confidence else None
        prefix = info.corpus.column_prefix if info.corpus else experiment.name
        first = ["confidence"] if self._confidence else []
        ours = ("predicted", "status", *first)
        kept = [f"{name}_field" if fold(name) in ours else name for name in self._kept]
        self.header = [f"{prefix}_{name}" for name in (*first, *kept)]
        self.fields = [at for at, name in enumerate(self._kept, len(first)) if name != RAW_REPLY]
        """The positions of the columns that hold a JSON field, which may be a number."""

    def cells(self, record: Record | None) -> list[str | float | None]:
        if record is None or not self.header:
            return [None] * len(self.header)
        text = record.reply.text
        cells: list[str | float | None] = [
            text if name == RAW_REPLY else cell_of(field_in(text, name)) for name in self._kept
        ]
        if self._confidence:
            confidence = self._confidence(record)
            cells.insert(0, confidence and float(f"{confidence:.7g}"))
        return cells
