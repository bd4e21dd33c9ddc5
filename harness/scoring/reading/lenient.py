"""The lenient reader. Reasoning that is marked as such is never read, and the first rule that fits the rest decides:

1. The reply is a label.
2. Structure holds the answer: a JSON object, a box or a tag (`structure.py`, `fields.py`).
3. The reply states an answer explicitly, and the last such statement counts (`statements.py`).
4. It states one label and no other (`prose.py`).

A label that is denied, weighed, quoted or one of a list is not stated (`mentions.py`), and an answer that is taken
back afterwards is none (`prose.py`). `words.py` has all the Chinese and English.
"""

from collections.abc import Callable
from functools import partial

from harness.scoring.labels import Labels
from harness.scoring.reading import fields, structure, words
from harness.scoring.reading.folding import Span, folded, unfolded
from harness.scoring.reading.mentions import only_an_example
from harness.scoring.reading.prose import Prose
from harness.scoring.reading.statements import STRUCTURE, Statement, replaces

Found = tuple[str, Callable[[], Span]]
"""A label, and a way to find its place in the reply, which takes time and is seldom asked for."""
_Given = tuple[int, int, Found | None]
"""Where a piece of structure that gives an answer starts and ends, and its label if it has one."""
_PADDING = words.MARKS + "\n.。!【】[]"


class Lenient:
    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._prose = Prose(labels)

    def find(self, reply: str) -> Found | None:
        text = structure.without_reasoning(reply)
        given = self._in_json(text) if "{" in text else []
        if given := given or self._in_boxes_and_tags(text):
            return self._from_structure(text, given)
        return self._in_words(text, 0, len(text))

    def _in_words(self, text: str, start: int, end: int) -> Found | None:
        part = text[start:end].lstrip()
        start, part = end - len(part), folded(part.rstrip())
        if len(bare := part.strip(_PADDING)) < 200:
            for form in (part, bare) if bare != part else (part,):
                if label := self._labels.of_folded(form):
                    return label, partial(unfolded, text, start, part.find(form), part.find(form) + len(form))
        return _placed(self._prose.read(part), text, start)

    def _in_json(self, text: str) -> list[_Given]:
        given: list[_Given] = []
        for found in structure.json_objects(text):
            if chosen := fields.answer_fields(found.fields, self._labels):
                said = {label or self._in_value(value) for _, value, label in chosen}
                label = said.pop() if len(said) == 1 else None
                place = partial(structure.value_span, text, found, *chosen[-1][:2])
                given.append((found.start, found.end, (label, place) if label else None))
        return given

    def _in_value(self, value: object) -> str | None:
        found = self._in_words(value, 0, len(value)) if isinstance(value, str) else None
        return found[0] if found else None

    def _in_boxes_and_tags(self, text: str) -> list[_Given]:
        if not (marked := structure.boxes_and_tags(text)):
            return []
        best = max(fields.answer_rank(part.name) for part in marked)
        return [(m.start, m.end, self._in_words(text, *m.inside)) for m in marked if fields.answer_rank(m.name) == best]

    def _from_structure(self, text: str, given: list[_Given]) -> Found | None:
        """The last answer in structure, unless the words around it withdraw it."""
        meant = [piece for piece in given if piece[0] == 0 or not _set_aside(text, piece[0])]
        _, end, found = meant[-1] if meant else (*given[-1][:2], None)
        if len(meant) > 1 and not _settled(text, meant):
            return None
        if not (rest := text[end:].rstrip(_PADDING)):
            return found
        structured = Statement(0, 0, found[0] if found else None, STRUCTURE if meant else "")
        answer = self._prose.read(folded(rest), structured)
        return found if answer and answer.label == structured.label else _placed(answer, text, end)


def _placed(answer: Statement | None, text: str, offset: int) -> Found | None:
    if answer is None or answer.label is None:
        return None
    return answer.label, partial(unfolded, text, offset, answer.start, answer.end)


def _set_aside(text: str, position: int) -> bool:
    before = folded(text[max(0, position - 100) : position]).removesuffix("```json\n").rstrip("$\\([ ")
    return bool(before) and only_an_example(before, len(before))


def _settled(text: str, given: list[_Given]) -> bool:
    """Whether the last of several answers in structure agrees with the earlier ones or replaces them."""
    start, _, last = given[-1]
    rivals = [end for _, end, found in given if found and last and found[0] != last[0]]
    if not rivals:
        return True
    between = folded(text[rivals[-1] : start])
    final = bool(words.FINAL.search(between[-40:]))
    return replaces(between, Statement(0, 0, None, STRUCTURE), Statement(len(between), 0, None, STRUCTURE, final))
