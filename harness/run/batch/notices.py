"""Finding a gateway's notices among results, where no request can be sent to test one at once.

Replies pass through `Notices` in the order of their requests, as live ones do. A text is doubted if it comes in a
stretch that chance does not explain. A batch may be worked through in any order, so a text is also doubted if it is
worded like a notice, or recurs and is off the task. Its requests then go out again with checks.
"""

from collections import Counter
from collections.abc import Iterable

from harness.model.evidence.notices import STRETCH, Notices, alike, is_off_the_task, is_worded_like_a_notice
from harness.model.types import Reply, Request
from harness.run.batch.ledger import Notes

Text = tuple[str, str | None]
"""A reply's text, and the label that it reads as."""

_UNNEEDED = Request("", [], {})
_MOST_TEXTS = 50
_RECURS = 3


class BatchNotices:
    def __init__(self, notes: Notes, labels: Iterable[str]) -> None:
        self._labels = tuple(labels)
        self._notes, self._notices, self._seen = notes, Notices(lambda *_: None), 0
        self._counts: Counter[Text] = Counter()

    def is_ordinary(self, reply: Reply, label: str | None) -> bool:
        """If not, ask `is_doubted` after `finish`."""
        notices, text = self._notices, (reply.text, label)
        if self.is_doubted(text):
            return False
        if is_worded_like_a_notice(reply.text):
            # A reason that a model gives for its label may have such words too, but hardly the same ones each time.
            self._count(text, enough=1 if label is None else STRETCH)
            return False
        if label is None and is_off_the_task(reply.text) and not any(name in reply.text for name in self._labels):
            self._count(text, enough=_RECURS)
        self._seen += 1
        ordinary = notices.add(_UNNEEDED, reply, label, self._seen, self._seen)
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

    def is_doubted(self, text: Text) -> bool:
        return bool(self._notes.notices) and self.doubt_of(text) is not None

    def doubt_of(self, text: Text) -> Text | None:
        return _like(text, self._notes.notices)

    def is_doubted_whatever_its_label(self, text: str) -> bool:
        return is_worded_like_a_notice(text) or any(alike(text, notice) for notice, _ in self._notes.notices)

    def trust(self, text: Text) -> None:
        self._notes.notices = [notice for notice in self._notes.notices if tuple(notice) != text]
        self._notes.own_texts.append(text)

    def _count(self, text: Text, enough: int) -> None:
        if (first := _like(text, self._counts)) is None and len(self._counts) >= _MOST_TEXTS:
            del self._counts[min(self._counts, key=self._counts.__getitem__)]
        self._counts[first or text] += 1
        if self._counts[first or text] >= enough:
            self._doubt(text)

    def _doubt(self, text: Text) -> None:
        if _like(text, (*self._notes.own_texts, *self._notes.notices)) is None:
            self._notes.notices.append((text[0][:1000], text[1]))


def _like(text: Text, others: Iterable[Text]) -> Text | None:
    return next(((words, label) for words, label in others if label == text[1] and alike(words, text[0])), None)
