"""One run's requests on their way out and results on their way in, whoever carries them."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from harness.inputs.experiment_file import relative_path
from harness.model.batch.vendors import batch_terms
from harness.model.endpoint import Endpoint
from harness.run.batch.budget import BatchBudget
from harness.run.batch.delivery import Delivery
from harness.run.batch.intake import Intake, Taken
from harness.run.batch.ledger import BatchLedger, BatchPart
from harness.run.batch.lines import Ids, Writer
from harness.run.batch.results import Results
from harness.run.budget import Purse
from harness.run.cost import Tariff
from harness.run.disk import sync
from harness.run.evaluation import Evaluation
from harness.run.folder import RECORDS
from harness.run.plan import Plan
from harness.run.types import Run


class Desk:
    def __init__(self, run: Run, plan: Plan, work: Evaluation, endpoint: Endpoint, purse: Purse | None) -> None:
        assert run.experiment.model is not None
        self.run, self.plan, self.work, self.endpoint = run, plan, work, endpoint
        self.ledger, self.ids = BatchLedger(run.folder, len(plan.askers)), Ids(run.info)
        self.terms, tariff = batch_terms(run.experiment.model), Tariff.of(run.experiment.model)
        self._budget = BatchBudget(run, plan, purse, tariff) if purse and tariff else None
        self.ledger.notes.requests = requests_hash(plan)
        self.update_purse()

    @property
    def is_held_by_budget(self) -> bool:
        return bool(self._budget and self._budget.exhausted)

    def update_purse(self) -> None:
        if self._budget:
            self._budget.update(int((self.ledger.out > 0).sum()))

    def writer(self) -> Writer:
        """For the requests that have no reply and are not out, as far as the budget goes."""
        self.update_purse()
        out = self.ledger.out
        numbers: Iterator[int] = (number for number in self.work.missing_numbers() if not out.item(number))
        admitted = self._budget.admit(numbers) if self._budget else numbers
        return Writer(self.plan, self.ids, self.ledger, self.terms, admitted)

    def take(self, results: Results) -> Taken:
        """The replies are on disk afterwards. The ledger is the caller's to save."""
        with closing(results):
            delivery = Delivery(results, self.run, self.plan, self.work, self.ledger, self.endpoint)
            taken = Intake(delivery, self.run, self.plan, self.work, self.ledger).take()
        sync(self.run.folder / RECORDS)
        return taken

    def write_shards(self, folder: Path) -> list[Path]:
        """They get their names only once the ledger knows them, so no kill leaves a request in two shards."""
        if self.ledger.notes.charges is not None:  # A kill came while results were being stored.
            for number in map(int, np.flatnonzero(self.ledger.out)):
                if not self.work.lacks(self.plan.askers.key(number)):
                    self.ledger.out[number] = 0
        writer, stem, count = self.writer(), self._unused_stem(folder), 0
        while writer.has_more:
            count += 1
            path = folder / f"{stem}-{count:04}.jsonl"
            folder.mkdir(parents=True, exist_ok=True)
            with _draft_of(path).open("wb") as file:
                writer.write_part(file).shard = relative_path(path, self._runs_folder)
        self.ledger.save()
        paths = [self.path_of(part) for part in self.ledger.notes.parts if part.shard]
        return [_draft_of(path).replace(path) for path in paths if _draft_of(path).exists()]

    def path_of(self, part: BatchPart) -> Path:
        return Path(relative_path(self._runs_folder / str(part.shard), Path.cwd()))

    @property
    def _runs_folder(self) -> Path:
        return self.run.folder.resolve().parent

    def _unused_stem(self, folder: Path) -> str:
        """The run's name and a number, which the shards that are written together share."""
        number = 1 + len({part.shard.rpartition("-")[0] for part in self.ledger.notes.parts if part.shard})
        while any(folder.glob(f"{self.run.name}-{number}-[0-9][0-9][0-9][0-9].jsonl")):
            number += 1  # An earlier run of the same name wrote those.
        return f"{self.run.name}-{number}"


def requests_hash(plan: Plan) -> str:
    """The same for two runs that ask the same of one address."""
    assert plan.experiment.model is not None
    return f"{plan.askers.digest()} {plan.experiment.model.base_url}"


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.draft")
