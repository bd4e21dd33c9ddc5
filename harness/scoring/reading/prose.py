"""Reading an answer from words: the last explicit statement of one, or else the only label that is stated."""

import re

from harness.scoring.labels import Labels
from harness.scoring.reading import words
from harness.scoring.reading.mentions import (
    Mention,
    Stance,
    doubted,
    heads_an_item,
    label_pattern,
    may_matter,
    sentence_before,
    stance,
)
from harness.scoring.reading.statements import Statement, alone_on_a_line, last_standing, statements

Judged = tuple[Mention, Stance]
STATES = (Stance.STATED, Stance.ASSERTED, Stance.CONCLUDED)


class Prose:
    def __init__(self, labels: Labels) -> None:
        self._labels = labels.by_form
        self._label = re.compile(label_pattern(labels))
        self._alone = alone_on_a_line(self._label.pattern)

    def read(self, text: str, given: Statement | None = None) -> Statement | None:
        """The answer that stands at the end of a folded text. `given` is one that came just before the text."""
        mentions = [Mention(self._labels[found[0]], found.start(), found.end()) for found in self._label.finditer(text)]
        if not mentions and not given:
            return None
        explicit = statements(text, mentions, self._alone)
        answer = last_standing(text, [given, *explicit] if given else explicit)
        later: dict[int, Stance] = {}
        # Only what follows the last statement can still change the answer, so the rest is never looked at.
        for index in may_matter(text, mentions, answer.end if answer else 0):
            if (taken := stance(text, mentions, index)) is Stance.CONCLUDED:
                answer = _concluding(text, answer, mentions[index])
                break
            later[index] = taken
        plain = answer is None
        answer = answer or _only_stated(text, mentions, later)
        if (
            answer is None
            or answer.label is None
            or taken_back(text, answer, _after(text, mentions, answer, later), plain=plain)
        ):
            return None
        return answer


def _after(text: str, mentions: list[Mention], answer: Statement, judged: dict[int, Stance]) -> list[Judged]:
    """The mentions after an answer that may bear on it: those judged already, and all of its own label."""
    if not mentions or mentions[-1].start < answer.end:
        return []
    return [
        (mention, judged.get(index) or stance(text, mentions, index))
        for index, mention in enumerate(mentions)
        if mention.start >= answer.end and (mention.label == answer.label or index in judged)
    ]


def _concluding(text: str, old: Statement | None, mention: Mention) -> Statement:
    """A sentence that concludes replaces another answer only if it turns against it."""
    label, start, end = mention.label, mention.start, mention.end
    if old is None or old.label == label or (old.label is None and not old.final):
        return Statement(start, end, label, "")
    turned = words.RETRACTS.search(text, old.end, start) or words.FINAL_ONLY.search(sentence_before(text, start))
    return Statement(start, end, label if turned and old.label else None, "")


def _only_stated(text: str, mentions: list[Mention], judged: dict[int, Stance]) -> Statement | None:
    """The label that the text states, if it states no other and offers no choice of labels afterwards."""
    stated: Mention | None = None
    for index in reversed(range(len(mentions))):
        mention = mentions[index]
        if stated and mention.label == stated.label:
            continue
        taken = judged.get(index) or stance(text, mentions, index)
        if taken in STATES and stated is None:
            stated = mention
        elif taken in STATES or (taken is Stance.LISTED and stated is None and _offers_a_choice(text, mention)):
            return None
    if stated is None:
        return None
    if len(mentions) > 1 and heads_an_item(text, stated):  # One item of a list of labels is no answer.
        items = (i for i, other in enumerate(mentions) if other.label != stated.label and heads_an_item(text, other))
        if any(stance(text, mentions, index) is not Stance.DENIED for index in items):
            return None
    return Statement(stated.start, stated.end, stated.label, "")


def _offers_a_choice(text: str, listed: Mention) -> bool:
    """Whether a list of labels is a second answer. It is none in "X and Y do not fit", or in "it might be X or Y"."""
    return not words.LIST_DENIED.match(text, listed.end) and not doubted(text, listed.start)


def taken_back(text: str, answer: Statement, later: list[Judged], *, plain: bool) -> bool:
    """Whether what follows an answer withdraws it. One that is only a plain statement goes more easily."""
    end = answer.end
    if len(text) - end < 3:
        return False
    for mention, taken in later:
        if mention.label == answer.label:
            if taken is Stance.DENIED:
                return True
            end = mention.end if taken in STATES else end  # It is confirmed, whatever doubts came between.
        else:
            stated = taken is Stance.STATED
            if taken is Stance.ASSERTED or (stated and _last_word(text, mention.start, mention.end)):
                return True
            if (stated or (plain and taken is not Stance.DENIED)) and _after_but(text, end, mention.start):
                return True
    if plain and words.BUT_NEXT.match(text, end):
        return True
    return bool(words.RETRACTS.search(text, end) or words.GIVES_UP.search(text, max(end, len(text) - 80)))


def _last_word(text: str, start: int, end: int) -> bool:
    """Whether a label ends the reply as a clause of its own."""
    return len(text) - end < 4 and text[max(0, start - 8) : start].rstrip(words.MARKS).endswith((*",.。!—", "\n"))


def _after_but(text: str, earliest: int, position: int) -> bool:
    return bool(words.BUT.search(text, max(earliest, position - 100), position))
