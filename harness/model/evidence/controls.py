"""Requests whose only purpose is to test the endpoint."""

import random
from dataclasses import replace

from harness.model.types import Request, chat

_HARMLESS = "Hello"
# These would bend a control's reply into the shape of a classification.
_SHAPING = ("response_format", "logit_bias", "structured_outputs", "guided_choice", "grammar", "tools", "tool_choice")


def with_harmless_post(request: Request) -> Request:
    """If even this fails, the prompt, a parameter or the account is at fault, and no post."""
    messages = [dict(message) for message in request.messages]
    holder = next((message for message in reversed(messages) if request.post in message["content"]), None)
    if holder and request.post:
        # Only the last occurrence, since a short post may also be a word of the instructions.
        holder["content"] = _HARMLESS.join(holder["content"].rsplit(request.post, 1))
    return replace(request, messages=messages, post=_HARMLESS)


def for_a_number(request: Request) -> tuple[Request, str]:
    """A question that is no classification, and its answer. It varies, since a gateway may keep replies."""
    number = str(random.randrange(1000, 10_000))
    params = {name: value for name, value in request.params.items() if name not in _SHAPING}
    return Request(request.model, chat(None, f"Reply with the number {number} and nothing else."), params), number


def twice_as_long(request: Request) -> Request:
    """A server that sees whole prompts counts about twice the tokens for this."""
    return replace(request, messages=[message | {"content": message["content"] * 2} for message in request.messages])
