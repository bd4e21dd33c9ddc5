"""What a reply does with a label at one place where it names it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

from harness.scoring.labels import Labels
from harness.scoring.reading import words

_REACH = 160
"""How many characters around a label are looked at. The limit keeps the time in proportion to the reply."""
_LETTER = rf"[^\W_{words.HAN}]"
_UP_TO_SENTENCE = re.compile(r".*[!?。;.\n](?<!:\n)(?<!:\n\n)(?<!:\*\*\n)(?!(?<=\.)\d)", re.DOTALL)
_CLAUSE_END = re.compile(r",|—|→|\]\[|\|")
_LIST_ITEM = re.compile(rf"(?:\A|\n) *(?:\d+[.)、]|[-*•]){words.WRAPPING}*\Z")


class Stance(Enum):
    PASSING = auto()
    """Part of some other phrase: "positive words"."""
    DENIED = auto()
    WEIGHED = auto()
    """Supposed, asked about, quoted, or said of only a part of the post."""
    LISTED = auto()
    """One of several."""
    STATED = auto()
    ASSERTED = auto()
    """Stated of the whole post: "it is X"."""
    CONCLUDED = auto()
    """Stated as the answer: "so it is X", "the label is X", "X fits best"."""


@dataclass(slots=True)
class Mention:
    label: str
    start: int
    end: int


def label_pattern(labels: Labels) -> str:
    """Matches any label or alias, the longest first."""
    return "|".join(_whole_word(form) for form in sorted(labels.by_form, key=len, reverse=True))


def _whole_word(form: str) -> str:
    """Keeps `1` out of `10`, `-1` and `1.5`, and `negative` out of `non-negative`. Chinese has no words.

    The look behind comes after the form, since a pattern that begins with plain text is found much faster.
    """
    text = pattern = re.escape(form)
    if re.match(_LETTER, form[0]):
        pattern += rf"(?<!{_LETTER}{text})(?<!{_LETTER}[-_]{text})"
    if form[0].isdigit():
        pattern += rf"(?<!-{text})(?<!\d[.,:/]{text})(?<!out of {text})"
    if re.match(_LETTER, form[-1]):
        pattern += rf"(?![-_]?{_LETTER})"
    if form[-1].isdigit():
        pattern += rf"(?![.,:]\d|%|(?<![^\n]{text})[.)、] *[^\s\d])"  # The last is the number of a list item.
    if form in ("a", "i", "no"):
        pattern += r"(?! (?!because|or\b|and\b|is\b)[a-z])"  # These are everyday words as well.
    return pattern


def stance(text: str, mentions: list[Mention], index: int) -> Stance:
    """What a folded text does with the label of one of its mentions, by the words just before and after it."""
    if in_a_list(text, mentions, index):
        return Stance.LISTED
    start, end = mentions[index].start, mentions[index].end
    closes = words.CLOSES.match(text, end)
    preferred = not closes and words.PREFERRED.match(text, end)
    if not closes and not preferred:
        return Stance.DENIED if words.DENIED_AFTER.match(text, end) else Stance.PASSING

    sentence = sentence_before(text, start)
    lead, clause = _scopes(sentence)
    if words.DOUBTS.search(clause):
        return Stance.DENIED if words.DENIED_BEFORE.search(clause) and not _supposed(lead) else Stance.WEIGHED
    goes_on = len(text) - end > 1
    if goes_on and words.DENIED_AFTER.match(text, end):
        return Stance.DENIED
    verb = words.VERB.search(clause, len(clause) - 45)
    loosely = closes and closes["loosely"]
    if not (preferred or verb or (not loosely and words.OPENS.search(clause))):
        return Stance.PASSING
    if (
        (closes and closes["asks"])
        or (goes_on and words.WEIGHED_AFTER.match(text, end))
        or _supposed(lead)
        or _quoted(text, start)
    ):
        return Stance.WEIGHED
    firmly = Stance.STATED if loosely else Stance.CONCLUDED if preferred else _how_firmly(sentence, clause, verb)
    if firmly is Stance.STATED and verb and text[start:end].isdigit():
        return Stance.PASSING  # "The wait is 5" and "it is 5 in the morning" count something else.
    return firmly


def may_matter(text: str, mentions: list[Mention], after: int) -> Iterator[int]:
    """The indices of the mentions from a position on that could overturn an answer, the last first.

    This quick test spares most of them the whole of `stance`.
    """
    cue_before, cue_after, last_words = words.CUE.search, words.CUE_AFTER.match, len(text) - 4
    for index in reversed(range(len(mentions))):
        start, end = mentions[index].start, mentions[index].end
        if start < after:
            return
        sentence = start - 100 if start > 100 else 0
        sentence = text.rfind("。", sentence, start) + 1 or sentence
        sentence = text.rfind(". ", sentence, start) + 1 or sentence
        if cue_before(text, sentence, start) or cue_after(text, end) or end > last_words or len(mentions) == 1:
            yield index


def in_a_list(text: str, mentions: list[Mention], index: int) -> bool:
    """Whether only an "and", an "or" or punctuation parts a mention from another label, or an "or" follows it."""
    here = mentions[index]
    return (
        (index > 0 and _linked(text, mentions[index - 1], here))
        or (index + 1 < len(mentions) and _linked(text, here, mentions[index + 1]))
        or bool(words.OR_AFTER.match(text, here.end))
    )


def _linked(text: str, first: Mention, second: Mention) -> bool:
    if second.start - first.end >= 45 or first.label == second.label:
        return False
    link = words.LINK.fullmatch(text, first.end, second.start)
    return link is not None and _continues_a_list(text, link[0], second.end)


def _continues_a_list(text: str, link: str, end: int) -> bool:
    """After a line break or a mere comma, a label may just as well begin a new clause."""
    if "\n" in link:
        return not text[end : end + 20].partition("\n")[0].removesuffix("<br>").strip(words.MARKS + ".。,;]】")
    if link.strip(",;" + words.MARKS):
        return True
    goes_on = words.CLOSES.match(text, end) or words.LINK.fullmatch(text, end, end + 1)
    return bool(goes_on) and not words.DENIED_AFTER.match(text, end)


def only_an_example(text: str, position: int) -> bool:
    """Whether a marked answer that starts here is doubted. Of the line that introduces it, only an "if" counts."""
    introduction, colon, rest = sentence_before(text, position).rpartition(":")
    if colon and not rest.strip(words.MARKS + "\n-"):
        return bool(words.CONDITION.search(_scopes(introduction)[0]))
    return doubted(text, position)


def heads_an_item(text: str, mention: Mention) -> bool:
    return bool(_LIST_ITEM.search(text, max(0, mention.start - 10), mention.start))


def doubted(text: str, position: int) -> bool:
    """Whether the words before a position deny, weigh or quote what stands there."""
    lead, clause = _scopes(sentence_before(text, position))
    return bool(clause and words.DOUBTS.search(clause)) or _supposed(lead) or _quoted(text, position)


def sentence_before(text: str, position: int) -> str:
    """The sentence up to a position. A line that ends in a colon belongs to the next."""
    start = position - _REACH if position > _REACH else 0
    earlier = _UP_TO_SENTENCE.match(text, start, position)
    return text[earlier.end() if earlier else start : position]


def _scopes(sentence: str) -> tuple[str, str]:
    """The part of a sentence that an "if" covers, and the shorter part that a "not" covers."""
    lead = words.PIVOT.split(sentence)[-1]
    return lead, _CLAUSE_END.split(lead)[-1]


def _supposed(lead: str) -> bool:
    return bool(lead and (words.SUPPOSES.search(lead) or words.QUOTES.match(lead)))


def _quoted(text: str, position: int) -> bool:
    """Whether a quotation is open that holds other words before this position."""
    line = text[max(0, position - _REACH) : position].rpartition("\n")[2]
    if '"' not in line and "“" not in line and "「" not in line:
        return False
    opened = max(line.rfind("“"), line.rfind("「"))
    if opened <= max(line.rfind("”"), line.rfind("」")):
        opened = line.rfind('"') if line.count('"') % 2 else -1
    whole_reply = opened == 0 and len(line) == position
    return opened >= 0 and not whole_reply and bool(line[opened:].strip(words.MARKS + "[【"))


def _how_firmly(sentence: str, clause: str, verb: re.Match[str] | None) -> Stance:
    if verb is None:
        bare = not clause.strip(words.MARKS + "[【")
        return Stance.CONCLUDED if bare and sentence and words.CONCLUDES.search(sentence) else Stance.STATED
    subject = words.ABOUT_POST.search(clause[: verb.start()].lstrip(words.MARKS))
    if not subject:
        return Stance.STATED
    if subject["answer"] or words.DECIDES.match(verb[0]) or words.CONCLUDES.search(sentence):
        return Stance.CONCLUDED
    return Stance.ASSERTED if subject["post"] else Stance.STATED
