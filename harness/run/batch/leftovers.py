"""Deleting a run's files at the vendor, since they hold the posts. One that stays is tried again at the next resume."""

from contextlib import suppress

from harness.errors import warn
from harness.language import tr
from harness.model.batch.api import BatchApi, CallFailed
from harness.run.batch.ledger import BatchLedger


class Leftovers:
    def __init__(self, api: BatchApi, ledger: BatchLedger, prefix: str) -> None:
        """The names of the run's files start with `prefix`."""
        self._api, self._ledger, self._prefix = api, ledger, prefix
        self._undeletable: set[str] = set()

    def delete(self) -> None:
        notes = self._ledger.notes
        if not (notes.leftovers or notes.may_have_strays):
            return
        if notes.may_have_strays:
            with suppress(CallFailed):
                needed = {part.file for part in self._ledger.open_parts}
                notes.leftovers += set(self._api.files_named(self._prefix)) - needed
            notes.may_have_strays = False
        notes.leftovers = [file for file in dict.fromkeys(notes.leftovers) if not self._delete(file)]
        self._ledger.save()

    def _delete(self, file: str) -> bool:
        """Says whether the file is gone."""
        if file in self._undeletable:
            return False
        try:
            self._api.delete(file)
        except CallFailed as error:
            if not error.is_not_found:
                self._undeletable.add(file)
                warn(tr("The file {id} stays at the vendor ({error}).", id=file, error=error.reason))
                return False
        return True
