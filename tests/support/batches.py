"""A vendor's Batch API on loopback, and a runner of batch files. Both shuffle their results and keep a bill."""

import json
import random
import threading
import time
import uuid
import zlib
from collections import Counter
from contextlib import suppress
from email import policy
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tests.support.mock import completion
from tests.support.project import LABELS

DOUBLED = "a prompt written twice"
"""Stands for the post of the line that tests whether prompts are cut."""
USAGE = {"completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 50}}

# How each vendor writes a failed line, given a status, a code and a message.
SHAPES = {
    "openai": lambda s, c, m: {
        "response": {"status_code": s, "body": {"error": {"code": c, "message": m}}},
        "error": None,
    },
    "dashscope": lambda s, c, m: {"response": None, "error": {"code": c, "message": m}},
    "dashscope_prefixed": lambda s, c, m: {"error": {"error_code": c, "error_message": m}},
    "zhipu": lambda s, c, m: {"response": {"status_code": s, "body": {"error": {"code": c, "message": m}}}},
    "vllm_text": lambda s, c, m: {"response": {"status_code": 400, "body": None}, "error": m},
    "vllm_nested": lambda s, c, m: {
        "response": {"status_code": s, "body": None},
        "error": {"error": {"message": m, "type": c, "code": s}},
    },
    "ogx": lambda s, c, m: {"error": {"code": "request_failed", "message": f"Error code: {s} - {m}"}},
}


def label_of(post):
    return LABELS[zlib.crc32(post.encode()) % len(LABELS)]


def post_of(body):
    return body["messages"][-1]["content"].rpartition("微博：")[2].strip()


class Runner:
    """`respond(post, attempt)` gives a text, a completion's body, a (status, code, message), or None for a label.

    A failure may name its shape as a fourth value. `tokens(prompt)` is how many the server counts.
    """

    def __init__(self, respond=None, shape="openai", tokens=lambda prompt: 100):
        self.respond, self.shape = respond or (lambda post, attempt: None), shape
        self.tokens = tokens
        self.attempts, self.paid, self.rng = Counter(), Counter(), random.Random(0)

    def results(self, requests):
        lines = [self.result(request) for request in requests]
        self.rng.shuffle(lines)
        return lines

    def result(self, request):
        line = {"id": f"batch_req_{uuid.uuid4().hex}", "custom_id": request["custom_id"]}
        prompt = request["body"]["messages"][-1]["content"]
        post = DOUBLED if prompt.count("微博：") > 1 else post_of(request["body"])
        self.attempts[post] += 1
        said = self.respond(post, self.attempts[post])
        usage = USAGE | {"prompt_tokens": self.tokens(prompt)}
        if isinstance(said, tuple):
            return line | SHAPES[said[3] if len(said) > 3 else self.shape](*said[:3])
        self.paid[post] += 1
        text = label_of(post) if said is None else said
        body = said if isinstance(said, dict) else completion(text, extra={"usage": usage})[1]
        return line | {"response": {"status_code": 200, "body": json.dumps(body) if self.shape == "ogx" else body}}

    def run(self, shards):
        return self.results(json.loads(line) for shard in shards for line in shard.read_bytes().splitlines())


def as_file(lines):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


class Vendor(ThreadingHTTPServer):
    """A batch is paid for as it is created, and ends at the `looks`-th look at it.

    `endings` says how the first batches end: a status, and the share of the lines that was run by then. `queue` is the
    most lines in running batches. `hook(call, stage)` is told before and after each call, and may give a response.
    """

    def __init__(self, runner=None, *, endings=(), queue=None, looks=2):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.runner, self.endings, self.queue, self.looks = runner or Runner(), list(endings), queue, looks
        self.files, self.batches, self.calls, self.lock = {}, {}, [], threading.Lock()
        self.hook = lambda call, stage: None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def answer(self, method, words, query, headers, content):
        match method, words:
            case "POST", ["files"]:
                message = f"Content-Type: {headers['content-type']}\r\n\r\n".encode() + content
                form = BytesParser(policy=policy.default).parsebytes(message).iter_parts()
                file = next(part for part in form if part.get_filename())
                assert file.get_filename().endswith(".jsonl")
                return {"id": self._keep(file.get_filename(), file.get_payload(decode=True))}
            case "GET", ["files"]:
                return _page([{"id": key, "filename": name} for key, (name, _) in self.files.items()], query)
            case "GET", ["files", file, "content"] if file in self.files:
                return self.files[file][1]
            case "DELETE", ["files", file] if self.files.pop(file, None):
                return {"id": file, "deleted": True}
            case "POST", ["batches"]:
                return _public(self._create(json.loads(content)))
            case "GET", ["batches"]:
                return _page(list(map(_public, self.batches.values())), query)
            case "GET", ["batches", batch] if batch in self.batches:
                return _public(self._look(self.batches[batch]))
            case "POST", ["batches", batch, "cancel"]:
                self.batches[batch] |= {"status": "cancelling", "_looks": 1}
                return _public(self.batches[batch])
            case "POST", ["chat", "completions"]:
                return self.runner.result({"custom_id": "", "body": json.loads(content)})["response"]["body"]
        return 404, {"error": {"message": "No such object."}}

    def _keep(self, name, content):
        self.files[key := f"file-{uuid.uuid4().hex}"] = name, content
        return key

    def _create(self, given):
        requests = [json.loads(line) for line in self.files[given["input_file_id"]][1].splitlines()]
        assert len({request["custom_id"] for request in requests}) == len(requests)
        assert {(request["method"], request["url"]) for request in requests} == {("POST", given["endpoint"])}
        queued = sum(batch["_lines"] for batch in self.batches.values() if batch["_looks"] > 0)
        batch = given | {"id": f"batch_{uuid.uuid4().hex}", "status": "validating", "request_counts": None}
        self.batches[batch["id"]] = batch
        if self.queue is not None and queued + len(requests) > self.queue:
            errors = {"data": [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached."}]}
            batch |= {"_looks": 1, "_lines": 0, "_end": {"status": "failed", "errors": errors}}
            return batch
        status, share = self.endings.pop(0) if self.endings else ("completed", 1)
        self.runner.rng.shuffle(requests)
        run = round(share * len(requests))
        lines = self.runner.results(requests[:run]) + [
            {
                "custom_id": request["custom_id"],
                "response": None,
                "error": {"code": f"batch_{status}", "message": status},
            }
            for request in requests[run:]
            if status == "expired"
        ]
        batch |= {"_looks": self.looks, "_lines": len(requests), "_end": {"status": status}, "_results": lines}
        return batch

    def _look(self, batch):
        batch["_looks"] -= 1
        if batch["_looks"] > 0:
            batch["status"] = "in_progress"
        elif batch["_looks"] == 0:
            lines = batch.get("_results", [])
            good = [line for line in lines if (line.get("response") or {}).get("status_code") == 200]
            for key, some in (("output_file_id", good), ("error_file_id", [x for x in lines if x not in good])):
                batch[key] = self._keep("results.jsonl", as_file(some).encode()) if some else ""
            counts = {"total": batch["_lines"], "completed": len(good), "failed": len(lines) - len(good)}
            batch |= batch["_end"] | {"request_counts": counts}
        return batch


def _public(batch):
    return {key: value for key, value in batch.items() if not key.startswith("_")}


def _page(entries, query):
    start = [entry["id"] for entry in entries].index(query["after"][0]) + 1 if "after" in query else 0
    return {"data": entries[start : start + 3], "has_more": start + 3 < len(entries)}


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        with suppress(ConnectionError):  # the client may have been killed
            url, vendor = urlsplit(self.path), self.server
            content = self.rfile.read(size := int(self.headers["content-length"] or 0))
            if len(content) < size:
                return
            words = url.path.split("/")[2:]
            call = " ".join([self.command, *(word for word in words if not word.startswith(("file-", "batch_")))])
            call += " one" if len(words) == 2 and words[0] != "chat" else ""
            vendor.calls.append((call, {name.lower(): value for name, value in self.headers.items()}, time.time()))
            if (response := vendor.hook(call, "before")) is None:
                with vendor.lock:
                    response = vendor.answer(self.command, words, parse_qs(url.query), self.headers, content)
                response = vendor.hook(call, "after") or response
            status, body = response if isinstance(response, tuple) else (200, response)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_DELETE = _handle

    def log_message(self, *arguments):
        pass
