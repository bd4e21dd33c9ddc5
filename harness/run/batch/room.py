"""Fitting a run's batches into the vendor's queue, whose size shows only when it refuses one."""

import re
from contextlib import suppress
from itertools import islice

from harness.errors import NoResultError, log
from harness.language import tr
from harness.model.batch.api import BatchApi, CallFailed
from harness.run.batch.ledger import BatchLedger, BatchPart

_RECENT_BATCHES = 100
_SHARE_OF_LIMIT = 0.8
"""A request's tokens are only estimated, so a stated limit is not used to the full."""


def is_queue_limit(error: str) -> bool:
    return bool(re.search("token_limit_exceeded|enqueued token", error, re.IGNORECASE))


class Room:
    def __init__(self, api: BatchApi, ledger: BatchLedger, url: str) -> None:
        self._api, self._ledger, self._notes, self._url = api, ledger, ledger.notes, url
        self.rivals = 0
        """How many of the account's other batches were running when they filled the queue. One must end first."""

    @property
    def takes_another(self) -> bool:
        most_open = self._notes.most_open
        return not self.rivals and (most_open is None or len(self._ledger.open_parts) < most_open)

    def look_again(self) -> None:
        if self.rivals and self._count_rivals() < self.rivals:
            self.rivals = 0

    def make(self, refused: BatchPart, error: str, tokens_a_request: int) -> None:
        """After the queue did not take a part, fewer batches go at a time, or smaller ones if it was the only one."""
        notes = self._notes
        notes.most_open = max(1, len(self._ledger.open_parts))
        if refused.alone and (rivals := self._count_rivals()):
            self.rivals = rivals
            log.info(tr("The vendor's queue is full, so this run waits for the account's other batches."))
        elif refused.alone and refused.lines == 1:
            notes.most_lines = notes.most_open = None
            self._ledger.save()
            raise NoResultError(
                tr("{url} has no room in its queue ({error}). Resume the run later.", url=self._url, error=error)
            )
        elif refused.alone:
            lines = refused.lines // 2
            if limit := re.search(r"limit\W+([0-9][0-9,]*)", error, re.IGNORECASE):
                lines = min(lines, int(_SHARE_OF_LIMIT * int(limit[1].replace(",", "")) / max(1, tokens_a_request)))
            notes.most_lines = lines = max(1, lines)
            log.info(tr("That is more than the vendor's queue takes, so batches of {lines:,} go in turn.", lines=lines))
        self._ledger.save()

    def _count_rivals(self) -> int:
        ours = {part.batch for part in self._notes.parts}
        with suppress(CallFailed):
            recent = islice(self._api.batches(), _RECENT_BATCHES)
            return sum(not batch.has_ended and batch.id not in ours for batch in recent)
        return 0
