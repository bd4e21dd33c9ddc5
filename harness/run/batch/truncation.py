"""The rule of `model/evidence/truncation.py`, for results that come too late to send a test after them.

So the test goes ahead: a part with long prompts ends in its longest one, written twice.
"""

from harness.model.attempt import Attempt, AttemptKind
from harness.model.evidence.truncation import PromptSizes, could_be_a_context, is_no_longer
from harness.model.types import Reply
from harness.run.batch.ledger import BatchPart
from harness.run.plan import Plan

_NO_LIMIT = 2**31


class BatchPromptSizes:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._sizes = plan, PromptSizes()

    def note_doubled(self, part: BatchPart, attempt: Attempt) -> None:
        if attempt.reply.prompt_tokens:
            part.doubled_tokens = attempt.reply.prompt_tokens
        elif attempt.kind in (AttemptKind.TOO_LONG, AttemptKind.REJECTED):
            part.doubled_tokens = _NO_LIMIT  # A server that refuses the longer prompt does not cut prompts.

    def may_be_cut(self, number: int, reply: Reply, part: BatchPart) -> bool:
        """If so, and the part has its `doubled_tokens`, the prompt was surely cut."""
        # These two tests come first, since rendering each prompt again would take longer than all the rest.
        if part.doubled_tokens is not None and not is_no_longer(part.doubled_tokens, reply.prompt_tokens):
            return False
        if not could_be_a_context(reply.prompt_tokens, part.longest_prompt):
            return False
        return self._sizes.may_be_cut(self._plan.request_at(number), reply)
