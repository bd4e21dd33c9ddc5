"""The rules of evidence against an endpoint on a simulated clock, so that thousands of runs take seconds."""

import asyncio
import json
import selectors
from dataclasses import dataclass, field, replace

from harness.model import codec
from harness.model.endpoint import Endpoint
from harness.model.live.inquiry import Inquiry
from harness.model.types import Questions, Request, chat
from tests.support.project import LABELS


class _Skipping(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "everything waits for something else"
        self.now += timeout
        return []


class SimulatedLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.clock = _Skipping()
        super().__init__(self.clock)

    def time(self):
        return self.clock.now


class SimulatedDispatcher:
    """`respond(post)` gives the status, the body and the seconds that it takes. It may be a coroutine."""

    def __init__(self, respond, most):
        self.respond, self.most, self.limit = respond, most, 1
        self.in_flight, self.sent, self.freed = 0, [], asyncio.Event()

    def long_wait(self):
        return 0

    async def turn(self):
        await asyncio.sleep(0)
        while self.in_flight >= self.limit:
            self.freed.clear()
            await self.freed.wait()

    @property
    def has_answered(self):
        return self.limit > 1

    def send(self, request, suspect=False):
        self.in_flight += 1
        self.sent.append(request.post)
        return asyncio.create_task(self._attempt(request))

    async def _attempt(self, request):
        try:
            status, body, *_ = await self.respond(request.post)
        finally:
            self.in_flight -= 1
            self.freed.set()
        self.limit = min(self.most, self.limit + 8 * (status == 200))
        attempt = codec.decode(status, {}, body if isinstance(body, bytes) else json.dumps(body).encode())
        return attempt._replace(reply=replace(attempt.reply, latency=1))


@dataclass
class Result:
    replies: dict = field(default_factory=dict)
    """The outcome and the text, by post. Failed ones are left out, as `resume` asks them again."""
    error: BaseException | None = None
    sent: list = field(default_factory=list)
    seconds: float = 0
    billed: int = 0


def simulate(posts, respond, *, most=64, answered=()):
    """Controls have the post "" or "Hello"."""
    result, reported = Result(), set()

    def request(post):
        return Request("m", chat(None, f"微博：{post}"), {}, post)

    def on_reply(request, reply):
        assert request.post not in reported
        reported.add(request.post)
        result.billed += reply.usage is not None
        if reply.outcome != "failed":
            result.replies[request.post] = reply.outcome, reply.text

    def on_overhead(request, reply):
        result.billed += reply.usage is not None

    def read(reply):
        return next((label for label in LABELS if label in reply.text), None)

    async def main():
        dispatcher = SimulatedDispatcher(respond, most)
        questions = Questions(map(request, posts), on_reply, on_overhead, read, list(map(request, answered)))
        result.error = await Inquiry(Endpoint("http://simulated", "", None, "m"), dispatcher, questions).run()
        result.sent, result.seconds = dispatcher.sent, asyncio.get_running_loop().time()

    with asyncio.Runner(loop_factory=SimulatedLoop) as runner:
        runner.run(main())
    return result
