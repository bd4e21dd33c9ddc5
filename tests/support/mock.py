"""A server on loopback for the vendors' responses that the scripted endpoint does not give."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    post: str
    attempt: int
    """From 1, for this post."""
    body: dict
    headers: dict
    time: float


def completion(content, finish="stop", extra=None, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return 200, {"choices": [choice], "model": "mock", **(extra or {})}


def failure(status, message, code=None, headers=None):
    return status, {"error": {"message": message, "code": code}}, headers or {}


class MockServer(ThreadingHTTPServer):
    """`respond` gives a status, a body and optionally headers. A body is JSON, bytes, or an iterator of bytes."""

    request_queue_size = 1024

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.seen = respond, []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def attempts(self, post):
        return [request for request in self.seen if request.post == post]

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # the client may have given up
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            post = body["messages"][-1]["content"].rpartition("微博：")[2].strip()
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = Seen(post, len(self.server.attempts(post)) + 1, body, headers, time.monotonic())
            self.server.seen.append(request)
            self._send(*self.server.respond(request))

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        for piece in [body] if isinstance(body, bytes) else body:
            self.wfile.write(piece)

    def log_message(self, *arguments):
        pass
