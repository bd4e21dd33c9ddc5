"""Finding a gateway's notices among results, where no request can be sent to test one at once.

Replies pass through `Notices` in the order of their requests, as live ones do. A text is doubted if it comes in a
stretch that chance does not explain. A batch may be worked through in any order, so a text is also doubted if it is
worded like a notice, or recurs and is off the task. Its requests then go out again with checks.
"""

from collections import Counter
from collections.abc import Iterable

from harness.model.attempt import Attempt, AttemptKind
from harness.model.evidence.notices import STRETCH, Notices, alike, is_off_the_task, is_worded_like_a_notice
from harness.model.types import Reply
from harness.run.batch.ledger import NO_REQUEST, Notes

Said = tuple[str, str | None]
"""A reply's text, and the label that it reads as."""

_MOST_TEXTS = 50
_RECURS = 3


class BatchNotices:
    def __init__(self, notes: Notes, labels: Iterable[str]) -> None:
        self._labels = tuple(labels)
        self._notes, self._notices, self._seen = notes, Notices(lambda *_: None), 0
        self._counts: Counter[Said] = Counter()

    def is_ordinary(self, reply: Reply, label: str | None) -> bool:
        """If not, ask `doubted_like` after `finish`."""
        notices, said = self._notices, (reply.text, label)
        if self.doubted_like(said):
            return False
        if is_worded_like_a_notice(reply.text):
            # A reason that a model gives for its label may have such words too, but hardly the same ones each time.
            self._count(said, enough=1 if label is None else STRETCH)
            return False
        if label is None and is_off_the_task(reply.text) and not any(name in reply.text for name in self._labels):
            self._count(said, enough=_RECURS)
        self._seen += 1
        ordinary = notices.add(NO_REQUEST, reply, label, self._seen, self._seen)
        if notices.is_full or (ordinary and notices.stretch):
            self.finish()
        return ordinary

    def finish(self) -> None:
        notices = self._notices
        if example := notices.stretch:
            if notices.is_beyond_chance(stretch := notices.like(example)):
                notices.withdraw(stretch)
                self._doubt((example.reply.text, example.label))
            notices.end_stretch()
        notices.release_before(self._seen + 1)

    def doubted_like(self, said: Said) -> Said | None:
        """The doubted text that this one resembles."""
        return _like(said, self._notes.notices) if self._notes.notices else None

    def passes_check(self, attempt: Attempt) -> bool:
        """Whether the result of a question that tests the server shows that it works."""
        text = attempt.reply.text
        # Reasoning may use up the tokens of any question, but no gateway reasons.
        is_answer = attempt.kind in (AttemptKind.ANSWER, AttemptKind.ONLY_REASONING)
        is_notice = is_worded_like_a_notice(text) or any(alike(text, notice) for notice, _ in self._notes.notices)
        return is_answer and not is_notice

    def trust(self, said: Said) -> None:
        self._notes.notices = [notice for notice in self._notes.notices if tuple(notice) != said]
        self._notes.own_texts.append(said)

    def _count(self, said: Said, enough: int) -> None:
        """Doubts a text once it has come `enough` times. Only the commonest texts are kept count of."""
        if (first := _like(said, self._counts)) is None and len(self._counts) >= _MOST_TEXTS:
            del self._counts[min(self._counts, key=self._counts.__getitem__)]
        self._counts[first or said] += 1
        if self._counts[first or said] >= enough:
            self._doubt(said)

    def _doubt(self, said: Said) -> None:
        text, label = said
        if _like(said, (*self._notes.own_texts, *self._notes.notices)) is None:
            self._notes.notices.append((text[:1000], label))


def _like(said: Said, others: Iterable[Said]) -> Said | None:
    return next(((text, label) for text, label in others if label == said[1] and alike(text, said[0])), None)
