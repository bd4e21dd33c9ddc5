"""Whether the server saw the whole prompt. Ollama cuts one that is past its context, and answers all the same."""

from harness.model.tokens import guess_prompt_tokens
from harness.model.types import Reply, Request

_SMALLEST_CONTEXT, _USUAL_CONTEXT = 256, 2048


class PromptSizes:
    def __init__(self) -> None:
        self._largest_whole = 0.0
        self._most_seen = 0
        self._whole_counts: set[int] = set()

    def may_be_cut(self, request: Request, reply: Reply) -> bool:
        """Whether the server counted far fewer tokens than the prompt has, or just as many as a context holds."""
        seen = reply.usage.input if reply.usage else 0
        self._most_seen = max(self._most_seen, seen)
        if not seen or seen in self._whole_counts:
            return False
        # A count that the server has been seen to pass is not the end of its context.
        if (
            seen + 1 >= self._most_seen
            and seen > _SMALLEST_CONTEXT
            and seen % _SMALLEST_CONTEXT in (0, _SMALLEST_CONTEXT - 1)
        ):
            return True
        size = guess_prompt_tokens(request)
        could_be_a_context = seen >= _SMALLEST_CONTEXT or size > _USUAL_CONTEXT
        return could_be_a_context and seen < 0.6 * size and size > self._largest_whole

    def was_cut(self, request: Request, reply: Reply, twice_as_long: Reply) -> bool:
        """Some text just takes few tokens. It was cut only if a prompt twice as long counts no more of them."""
        assert reply.usage is not None
        if twice_as_long.usage and twice_as_long.usage.input < 1.02 * reply.usage.input:
            return True
        self._largest_whole = max(self._largest_whole, 1.25 * guess_prompt_tokens(request))
        self._most_seen = max(self._most_seen, twice_as_long.usage.input if twice_as_long.usage else 0)
        self._whole_counts.add(reply.usage.input)
        return False
