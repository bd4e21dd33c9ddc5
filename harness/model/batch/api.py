"""A vendor's files and batches, through the same guarded SDK as live requests. Each call blocks."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, TypeVar

import httpx2
import openai

from harness.errors import NoResultError
from harness.foreign import retold
from harness.language import tr
from harness.model import codec
from harness.model.advice import explain
from harness.model.attempt import OUTAGE, Attempt, AttemptKind
from harness.model.background import run_in_background
from harness.model.endpoint import Endpoint
from harness.model.redaction import Redactor
from harness.model.sdk import CALL_ERRORS, failed_attempt, guarded_sdk

T = TypeVar("T")

_FINAL = ("completed", "failed", "expired", "cancelled")
_FIRST_PATIENCE, _LONGEST_PAUSE = 2, 30
_SECONDS_FOR_A_FILE = 3600


class CallFailed(NoResultError):
    def __init__(self, message: str, attempt: Attempt) -> None:
        super().__init__(message)
        self.attempt, self.reason = attempt, attempt.reply.error or ""

    @property
    def is_not_found(self) -> bool:
        return self.attempt.kind is AttemptKind.NOT_FOUND

    @property
    def was_refused(self) -> bool:
        """Whether the server surely did nothing. After a time-out or a 5xx it may have done what was asked."""
        return 300 <= self.attempt.status < 500 and self.attempt.status not in (408, 409)


@dataclass(frozen=True)
class Batch:
    id: str
    status: str
    input_file: str | None
    output_file: str | None
    error_file: str | None
    mark: str | None
    """What we tagged it with."""
    answered: int
    failed: int
    error: str
    """Why it failed as a whole."""

    @property
    def has_ended(self) -> bool:
        return self.status in _FINAL

    @property
    def result_files(self) -> list[str]:
        return [file for file in (self.output_file, self.error_file) if file]

    def is_delivered(self, lines: int) -> bool:
        """Whether its files, which hold so many results, have all the answers that it is known to have got."""
        if self.answered:
            return bool(self.output_file) and lines >= self.answered
        return bool(self.status != "completed" or self.result_files or self.failed)


class BatchApi:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._redactor = endpoint, Redactor(endpoint)
        self._was_answering = False
        self.failures = 0
        """How many tries have failed, also those that a later one made good."""

    def upload(self, name: str, file: IO[bytes]) -> str:
        """The file's id. A try that broke off may have left a copy under the same name."""

        def send(sdk: openai.AsyncOpenAI) -> Awaitable[Any]:
            file.seek(0)
            return sdk.files.with_raw_response.create(file=(name, file), purpose="batch")

        return str(self._object(send, "id", seconds=_SECONDS_FOR_A_FILE)["id"])

    def create(self, file: str, url: Any, mark: str) -> Batch:
        """It is tried only once, since a second try could make a second batch."""

        def send(sdk: openai.AsyncOpenAI) -> Awaitable[Any]:
            return sdk.batches.with_raw_response.create(
                input_file_id=file, endpoint=url, completion_window="24h", metadata={"harness": mark}
            )

        return self._batch(self._object(send, "id", once=True))

    def retrieve(self, batch: str) -> Batch:
        return self._batch(self._object(lambda sdk: sdk.batches.with_raw_response.retrieve(batch), "status"))

    def cancel(self, batch: str) -> None:
        self._call(lambda sdk: sdk.batches.with_raw_response.cancel(batch))

    def batches(self) -> Iterator[Batch]:
        """All of the account's, a page at a time."""
        pages = self._listed(lambda sdk, after: sdk.batches.with_raw_response.list(limit=100, after=after))
        return map(self._batch, pages)

    def find(self, mark: str, file: str | None) -> Batch | None:
        """The batch with that mark or input file, if the server lists one."""
        try:
            return next((batch for batch in self.batches() if batch.mark == mark or batch.input_file == file), None)
        except CallFailed as error:
            if error.is_not_found:
                return None
            raise

    def files_named(self, start: str) -> list[str]:
        files = self._listed(lambda sdk, after: sdk.files.with_raw_response.list(purpose="batch", after=after))
        return [str(file["id"]) for file in files if str(file.get("filename")).startswith(start)]

    def download(self, file: str, into: IO[bytes]) -> None:
        """Appends the file's lines."""
        start = into.tell()

        async def fetch(sdk: openai.AsyncOpenAI) -> None:
            into.seek(start)
            into.truncate()
            async with sdk.files.with_streaming_response.content(file) as response:
                async for piece in response.iter_bytes():
                    into.write(piece)

        self._call(fetch, seconds=_SECONDS_FOR_A_FILE)
        into.write(b"\n")

    def delete(self, file: str) -> None:
        self._call(lambda sdk: sdk.files.with_raw_response.delete(file))

    def _listed(self, page_after: Callable[[openai.AsyncOpenAI, Any], Awaitable[Any]]) -> Iterator[dict[str, Any]]:
        after: object = openai.omit
        while True:
            page = self._object(lambda sdk: page_after(sdk, after), "data")  # noqa: B023
            entries = [entry for entry in page["data"] or () if isinstance(entry, dict) and "id" in entry]
            yield from entries
            if not (page.get("has_more") and entries) or entries[-1]["id"] == after:
                return
            after = entries[-1]["id"]

    def _batch(self, body: dict[str, Any]) -> Batch:
        counts, errors = codec.as_object(body.get("request_counts")), body.get("errors")
        listed = errors if isinstance(errors, list) else codec.as_object(errors).get("data") or ()
        reasons = map(codec.as_object, listed)
        error = "; ".join(": ".join(str(why[key]) for key in ("code", "message") if why.get(key)) for why in reasons)
        return Batch(
            id=str(body["id"]),
            status=str(body.get("status")),
            input_file=body.get("input_file_id"),
            output_file=str(body.get("output_file_id") or "") or None,
            error_file=str(body.get("error_file_id") or "") or None,
            mark=codec.as_object(body.get("metadata")).get("harness"),
            answered=int(counts.get("completed") or 0),
            failed=int(counts.get("failed") or 0),
            error=self._redactor.clean_error(error),
        )

    def _object(self, send: Callable[[openai.AsyncOpenAI], Awaitable[Any]], key: str, **how: Any) -> dict[str, Any]:
        """The JSON of a response, which must have that key."""

        async def read(sdk: openai.AsyncOpenAI) -> dict[str, Any]:
            response = (await send(sdk)).http_response
            if key not in (body := codec.body_of(response.content)):
                raise openai.APIStatusError("", response=response, body=None)
            return body

        return self._call(read, **how)

    def _call(self, send: Callable[[openai.AsyncOpenAI], Awaitable[T]], seconds: float = 0, once: bool = False) -> T:
        started, pause = time.monotonic(), 0.2
        while isinstance(outcome := self._attempt(send, max(seconds, self._endpoint.deadline)), Attempt):
            self.failures += 1
            patience = self._endpoint.patience if self._was_answering else _FIRST_PATIENCE
            if once or outcome.kind not in OUTAGE or time.monotonic() - started > patience:
                raise self._failure(outcome._replace(reply=self._redactor.clean(outcome.reply)))
            time.sleep(pause + outcome.retry_after)
            pause = min(2 * pause, _LONGEST_PAUSE)
        self._was_answering = True
        return outcome

    def _attempt(self, send: Callable[[openai.AsyncOpenAI], Awaitable[T]], seconds: float) -> T | Attempt:
        outcomes: list[T | Attempt] = []

        async def call() -> None:
            try:
                async with guarded_sdk(self._endpoint, 1) as sdk, asyncio.timeout(seconds):
                    sdk.timeout = httpx2.Timeout(self._endpoint.deadline, connect=10)
                    outcomes.append(await send(sdk))
            except CALL_ERRORS as error:
                outcomes.append(failed_attempt(error, seconds, self._endpoint.provider))

        run_in_background(call())
        return outcomes[0]

    def _failure(self, attempt: Attempt) -> CallFailed:
        fields = {"url": self._endpoint.base_url, "error": retold(attempt.reply.error or "")}
        if attempt.kind is AttemptKind.NOT_FOUND:
            message = tr(
                "{url} seems to have no Batch API ({error}). Check model.base_url, or resume the run with --live.",
                **fields,
            )
        elif attempt.kind in (AttemptKind.REJECTED, AttemptKind.MODERATED, AttemptKind.TOO_LONG):
            message = tr("{url} rejects the batch ({error}). If it is too large, lower model.batch_lines.", **fields)
        else:
            message = str(explain(self._endpoint, attempt, was_answering=self._was_answering))
        return CallFailed(message, attempt)
