"""Whether the server saw the whole prompt. Ollama cuts one that is past its context, and answers all the same."""

from harness.model.tokens import guess_prompt_tokens
from harness.model.types import Reply, Request

SMALLEST_CONTEXT, _USUAL_CONTEXT = 256, 2048


def could_be_a_context(tokens: int, guessed: int) -> bool:
    """Whether a server that counts so many tokens, in a prompt of that guessed size, can have cut it at all."""
    return tokens >= SMALLEST_CONTEXT or guessed > _USUAL_CONTEXT


def is_no_longer(doubled_tokens: int, tokens: int) -> bool:
    """Whether a prompt written twice was counted as no longer than a single one, which shows that the server cuts."""
    return doubled_tokens < 1.02 * tokens


class PromptSizes:
    def __init__(self) -> None:
        self._most_seen = 0
        """The most tokens that the server has counted in a prompt."""
        self._largest_whole = 0.0
        self._whole_counts: set[int] = set()
        """What a test has cleared: prompts up to that size by our guess, and those counts of the server's."""

    def may_be_cut(self, request: Request, reply: Reply) -> bool:
        """Whether the server counted far fewer tokens than the prompt has, or just as many as a context holds."""
        seen = reply.prompt_tokens
        self._most_seen = max(self._most_seen, seen)
        if not seen or seen in self._whole_counts:
            return False
        is_round = seen > SMALLEST_CONTEXT and seen % SMALLEST_CONTEXT in (0, SMALLEST_CONTEXT - 1)
        # A count that the server has been seen to pass is not the end of its context.
        if is_round and seen + 1 >= self._most_seen:
            return True
        size = guess_prompt_tokens(request)
        return could_be_a_context(seen, size) and seen < 0.6 * size and size > self._largest_whole

    def was_cut(self, request: Request, reply: Reply, twice_as_long: Reply) -> bool:
        """Some text just takes few tokens. It was cut only if a prompt twice as long counts no more of them."""
        if twice_as_long.usage and is_no_longer(twice_as_long.prompt_tokens, reply.prompt_tokens):
            return True
        self._largest_whole = max(self._largest_whole, 1.25 * guess_prompt_tokens(request))
        self._most_seen = max(self._most_seen, twice_as_long.prompt_tokens)
        self._whole_counts.add(reply.prompt_tokens)
        return False
