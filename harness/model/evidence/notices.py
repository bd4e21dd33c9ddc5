"""Whether a reply's text is the model's own, or a notice such as "Your quota is exhausted". No clock, no network.

A reply that could be a notice is held back. It is released once the endpoint is shown to have worked after it came.
"""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from harness.model.types import Reply, Request

STRETCH = 5
"""So many alike replies in a row, none of them ordinary, are tested."""
_MOST_HELD = 100
_LAST_FEW = 3
_BY_CHANCE = 0.002
"""A stretch that chance would give in fewer runs than this is not put down to it."""
_HABIT, _MUCH_LONGER = 10, 8
"""After so many labels, a reply with so many more characters than the longest is unusual, even if it holds a label."""
_WORD = re.compile(r"[a-z0-9][a-z0-9_-]*|\w")
_NOTICE_WORDS = re.compile(
    r"\bquota\b|rate.limit|insufficient (\w+ )?(balance|credit)|\btop up\b|\bapi.key\b|try again later"
    r"|额度.{0,3}(用尽|用完|耗尽|不足)|余额不足|请.{0,4}充值|令牌.{0,4}(无效|过期)|稍后(再|重)试",
    re.IGNORECASE,
)
# A model that gives no label mostly speaks of itself or of the task, and a gateway knows of neither.
_TASK_WORDS = re.compile(
    r"\bI\b|classif|categor|label|answer|\b(post|tweet|text)\b|^\s*[{`<]|determine|unclear|sure\b|none of"
    r"|我(?!们)|判断|确定|识别|清楚|知道|属于|[分归]类|类别|标签|答案|微博|内容|这条",
    re.IGNORECASE,
)
_SHORTEST_SENTENCE = 15
"""In bytes: five Chinese characters, or three English words."""


@lru_cache(maxsize=4096)
def is_off_the_task(text: str) -> bool:
    """Whether a reply with no label is a sentence that says nothing of the task. One that recurs may be a notice."""
    return len(text.encode()) >= _SHORTEST_SENTENCE and not _TASK_WORDS.search(text, 0, 1000)


@lru_cache(maxsize=4096)
def is_worded_like_a_notice(text: str) -> bool:
    """Only a ground for asking again, where replies come in no order that would tell."""
    return bool(_NOTICE_WORDS.search(text, 0, 1000))


def alike(first: str, second: str) -> bool:
    """Whether two texts are the same but for numbers, and a word or so that may be an id."""
    a, b = _words(first), _words(second)
    if min(len(a), len(b)) < 2:
        return a == b and bool(a or first.strip() == second.strip())
    return len(a & b) >= 0.65 * max(len(a), len(b))


@lru_cache(maxsize=256)
def _words(text: str) -> frozenset[str]:
    return frozenset(word for word in _WORD.findall(text[:1000].lower()) if not any(map(str.isdigit, word)))


@dataclass(frozen=True, slots=True)
class Held:
    request: Request
    reply: Reply
    label: str | None
    number: int
    """Its place in the order of sending."""
    sent_by_then: int
    """How many requests had been sent when it arrived."""

    def is_like(self, reply: Reply, label: str | None) -> bool:
        return label == self.label and alike(reply.text, self.reply.text)


class Notices:
    def __init__(self, release: Callable[[Request, Reply], None]) -> None:
        self._release = release
        self.held: deque[Held] = deque()
        self.stretch: Held | None = None
        """One of several alike replies that came in a row. Nothing is released until they have been tested."""
        self._alike_in_a_row = self._ordinary_in_a_row = self._last_held = 0
        self._own: deque[Held] = deque(maxlen=20)
        """Texts that came in a stretch, and proved to be the model's own."""
        self._ordinary: deque[int] = deque(maxlen=10_000)
        """The numbers of the latest replies that were not held."""
        self._labelled = self._unlabelled = self._longest = 0
        """How many replies had a label and how many had none, and the length of the longest with one."""

    def add(self, request: Request, reply: Reply, label: str | None, number: int, sent: int) -> bool:
        """Says whether the reply is ordinary, and so is released at once. Otherwise it is held back.

        `number` is its request's place in the order of sending, and `sent` how many have been sent by now.
        """
        self._unlabelled += label is None
        usual = label is not None and (self._labelled < _HABIT or len(reply.text) <= self._longest + _MUCH_LONGER)
        if usual or any(own.is_like(reply, label) for own in self._own):
            self._ordinary.append(number)
            self._ordinary_in_a_row += 1
            self._alike_in_a_row = 0
            if not self.stretch:
                self.release_before(number)
            self._accept(request, reply, label)
            return True
        goes_on = bool(self.held) and self.held[-1].is_like(reply, label)
        self._alike_in_a_row = self._alike_in_a_row + 1 if goes_on else 1
        self._ordinary_in_a_row, self._last_held = 0, max(self._last_held, number)
        self.held.append(Held(request, reply, label, number, sent))
        if self._alike_in_a_row >= STRETCH:
            self.stretch = self.stretch or self.held[-1]
        return False

    @property
    def is_full(self) -> bool:
        return len(self.held) >= _MOST_HELD and not self._ordinary_in_a_row

    @property
    def ended_well(self) -> bool:
        """Whether the last few replies to be asked for, and the last few to come, were ordinary."""
        return self._ordinary_in_a_row >= _LAST_FEW and sum(n > self._last_held for n in self._ordinary) >= _LAST_FEW

    def release_before(self, number: int) -> None:
        """The request with this number was answered well, which clears what had arrived before it was sent."""
        while self.held and self.held[0].sent_by_then < number:
            held = self.held.popleft()
            self._accept(held.request, held.reply, held.label)

    def like(self, example: Held) -> list[Held]:
        return [held for held in self.held if example.is_like(held.reply, held.label)]

    def is_beyond_chance(self, stretch: Sequence[Held]) -> bool:
        """Whether more of these follow each other, in the order of sending, than the model's other replies explain."""
        between = set(self._ordinary)
        longest = run = 1
        for first, second in pairwise(sorted(held.number for held in stretch)):
            run = run + 1 if between.isdisjoint(range(first, second)) else 1
            longest = max(longest, run)
        others = max(0, self._unlabelled - longest)
        # The other replies say how often the model gives no label. A stretch could have begun after any label.
        rate = (others + 0.5) / (others + self._labelled + 2)
        return longest >= STRETCH and rate**longest * (self._labelled + 1) < _BY_CHANCE

    def trust(self, example: Held) -> None:
        self._own.append(example)

    def withdraw(self, stretch: Sequence[Held]) -> None:
        gone = {held.number for held in stretch}
        self.held = deque(held for held in self.held if held.number not in gone)
        self._unlabelled -= sum(held.label is None for held in stretch)

    def end_stretch(self) -> None:
        self.stretch, self._alike_in_a_row = None, 0

    def _accept(self, request: Request, reply: Reply, label: str | None) -> None:
        if label is not None:
            self._labelled += 1
            self._longest = max(self._longest, len(reply.text))
        self._release(request, reply)
