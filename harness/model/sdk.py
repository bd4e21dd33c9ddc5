"""Talking HTTP through the openai SDK, with nothing sent or logged that we did not choose."""

import asyncio
import logging
import ssl
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import aiohttp
import httpx2
import openai
import orjson

from harness.model import codec
from harness.model.attempt import Attempt
from harness.model.endpoint import Endpoint
from harness.model.proxy import proxy_for
from harness.model.redaction import Redactor
from harness.model.types import Request

CALL_ERRORS = (openai.APIStatusError, openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, OSError)
"""What a call through the SDK may raise. A TimeoutError is an OSError."""
# A large run waits for the CPU, and for every request the SDK deep-copies the default of each option left out.
_OPTIONS: openai.RequestOptions = {
    "headers": {"x-stainless-retry-count": openai.omit},
    "params": {},
    "max_retries": 0,
    "timeout": httpx2.Timeout(None, connect=10),
    "security": {"bearer_auth": True},
    "idempotency_key": "unsent",
}


class _Sdk(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The SDK's own send OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS to any host."""
        return {"Content-Type": "application/json", "Accept-Encoding": "gzip", "User-Agent": self.user_agent}


class ChatClient:
    """Makes one attempt at one chat request."""

    def __init__(self, endpoint: Endpoint, sdk: openai.AsyncOpenAI) -> None:
        self._provider, self._sdk = endpoint.provider, sdk
        # Joining a relative path to the base would take a fifth of the SDK's time for each request.
        self._url = str(sdk.base_url.join("chat/completions"))
        self._redactor = Redactor(endpoint)

    async def send(self, request: Request, deadline: float) -> Attempt:
        # orjson's result keeps a buffer ten times its size, which each request in flight would hold. A copy doesn't.
        body = bytes(memoryview(orjson.dumps(request.body(), option=orjson.OPT_NON_STR_KEYS)))
        started = time.perf_counter()
        attempt = await self._post(body, deadline)
        latency = time.perf_counter() - started
        return attempt._replace(reply=self._redactor.clean(attempt.reply, latency=latency, time=int(time.time())))

    async def _post(self, body: bytes, deadline: float) -> Attempt:
        try:
            # The SDK's own time-out is per read, so a server that sends blank lines never meets it.
            async with asyncio.timeout(deadline):
                response = await self._sdk.post(self._url, cast_to=httpx2.Response, content=body, options=_OPTIONS)
        except CALL_ERRORS as error:
            return failed_attempt(error, deadline, self._provider)
        return _decoded(response, self._provider)


def failed_attempt(error: Exception, deadline: float, provider: str | None) -> Attempt:
    """What one of `CALL_ERRORS` means. The server's words in it are not yet redacted."""
    if isinstance(error, openai.APIStatusError):
        return _decoded(error.response, provider)
    return codec.timed_out(deadline) if isinstance(error, TimeoutError) else codec.disconnected(error)


def _decoded(response: httpx2.Response, provider: str | None) -> Attempt:
    return codec.decode(response.status_code, dict(response.headers.items()), response.content, provider)


@asynccontextmanager
async def guarded_sdk(endpoint: Endpoint, connections: int) -> AsyncIterator[openai.AsyncOpenAI]:
    """It sends no key or header but ours, takes the proxy that applies, and never retries or follows a redirect."""
    proxy = proxy_for(endpoint.base_url)
    uses_tls = any(url.lower().startswith("https:") for url in (endpoint.base_url, proxy or ""))
    http = openai.DefaultAioHttpClient(
        follow_redirects=False,
        limits=httpx2.Limits(max_connections=connections),
        trust_env=False,
        proxy=proxy,
        # Loading the trusted certificates takes a while. A context that has none refuses every server.
        verify=httpx2.create_ssl_context() if uses_tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )
    http.headers.clear()  # Every header costs time in each request, and these add nothing.
    sdk = _Sdk(base_url=endpoint.base_url, api_key=endpoint.api_key, admin_api_key="", http_client=http, max_retries=0)
    with _libraries_silenced():
        async with sdk:
            yield sdk


@contextmanager
def _libraries_silenced() -> Iterator[None]:
    """Their logs quote the server's headers, where a key may be echoed. Other threads log as before."""
    ours = threading.get_ident()

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return threading.get_ident() != ours

    names = [name for name in list(logging.root.manager.loggerDict) if name.startswith(("openai", "httpx", "aiohttp"))]
    for name in names:
        logging.getLogger(name).addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        for name in names:
            logging.getLogger(name).removeFilter(is_from_elsewhere)
