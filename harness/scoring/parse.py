"""Reading a label from a reply. When in doubt there is none: a wrong reading is worse than no reading."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from harness.scoring.labels import Labels
from harness.text import fold

Parser = Callable[[str], str | None]

_REASONING_TAG = r"(?:think|thinking|reasoning)"
_REASONING = re.compile(rf"\A.*</{_REASONING_TAG}>|<{_REASONING_TAG}>.*\Z", re.DOTALL | re.IGNORECASE)

# The patterns below look at folded text, where full-width punctuation has become ASCII.
_CONTEXT = 80
_HAN = "\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W{_HAN}]"
_DECORATION = " \t*_`'\"“”‘’「」『』《》#"
_CLAUSE_END = re.compile(r"[\n,.;!?。]")
_NEGATION = re.compile(
    r"[不没无未否]|非(?!常)|排除|除了|难以|如果|假如|若|n['’]t\b"
    r"|\b(?:no|not|non|never|neither|nor|cannot|unable|unlikely|hardly|except|excluded?|than|if|whether)\b"
)
_OR = r"(?:[/、|&+或和与及]|或者|还是|\bor\b|\band\b)"
_OR_BEFORE, _OR_AFTER = re.compile(rf"{_OR}\Z"), re.compile(_OR)
_OPENS = re.compile(r"(?:\A|[\n,.;:!?。=>()\[\]【】—→•]|(?<!\w)-)\Z")
_VERB = re.compile(
    r"(?:[是为属即选]|属于|归[入到于]|选择|\b(?:is|are|be|as|it's|belongs to|under)(?: an?| the)?)[ \[【(]*\Z"
)
_CLOSES = re.compile(
    r"(?:的?(?:需求|范畴|类别|类)|category|class|label)?[\])】 ]*"
    r"(?:\Z|[\n\r,.;:!。<(\[【—]|-(?!\w)|[^\w\s?/、|&+\])】])"
)
_DENIED = re.compile(r"[:(—-][ *]*(?:[不否无✗×❌]|(?:no|not|false)\b)")
_FINAL = re.compile(r"(?:最终\w{0,4}|答案|结论|\bfinal \w+|\banswer|\bconclusion)[\W_是为]*(?:is\W*)?\Z")
_BUT = re.compile(r"但|不过|然而|其实|\b(?:but|however|actually)\b")
_ANSWER_FIELDS = {"label", "answer", "category", "class", "result", "标签", "答案", "类别", "分类", "结果"}


class _Mention(NamedTuple):
    label: str
    before: str
    after: str
    start: int


def lenient(labels: Labels) -> Parser:
    """Reads a label that the reply states: alone, in a JSON object, or as the point of a clause."""
    forms = "|".join(_whole_word(form) for form in sorted(labels.by_form, key=len, reverse=True))
    pattern = re.compile(forms)

    def parse(reply: str) -> str | None:
        answer = _without_reasoning(reply)
        if label := labels.find(answer):
            return label
        if (fields := _json_object(answer)) is not None:
            return _label_in_fields(fields, labels)
        text = fold(answer)
        return _stated_label(text, list(_mentions(text, pattern, labels)))

    return parse


def exact(labels: Labels, aliases: Mapping[str, str]) -> Parser:
    """Takes nothing but a label or an alias, to the letter, as production code often does."""
    spellings = {name: labels.find(name) for name in (*labels.names, *aliases)}
    return lambda reply: spellings.get(reply.strip())


def by_regex(labels: Labels, regex: str) -> Parser:
    """Takes the first group, or the whole match if there is none. Matches that disagree give no label."""
    pattern = re.compile(regex)

    def parse(reply: str) -> str | None:
        matches = pattern.finditer(_without_reasoning(reply))
        return _only({labels.find(match[min(1, pattern.groups)] or "") for match in matches})

    return parse


def by_json_field(labels: Labels, field: str) -> Parser:
    return lambda reply: _label_of((_json_object(_without_reasoning(reply)) or {}).get(field), labels)


def _without_reasoning(reply: str) -> str:
    return _REASONING.sub("", reply)


def _only(found: set[str | None]) -> str | None:
    return next(iter(found)) if len(found) == 1 else None


def _json_object(answer: str) -> dict[str, Any] | None:
    """The reply's JSON object, which may stand in a code fence or among other words."""
    try:
        found = json.loads(answer[answer.find("{") : answer.rfind("}") + 1], parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _label_of(value: object, labels: Labels) -> str | None:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    return labels.find(str(value)) if isinstance(value, str | bool) else None


def _label_in_fields(fields: dict[str, Any], labels: Labels) -> str | None:
    """Only whole values count: a label inside a `reason` field is no answer."""
    if named := [value for key, value in fields.items() if fold(key) in _ANSWER_FIELDS]:
        return _only({_label_of(value, labels) for value in named})
    values = (value for key, value in fields.items() if not _NEGATION.search(fold(key).replace("_", " ")))
    return _only({_label_of(value, labels) for value in values} - {None})


def _whole_word(form: str) -> str:
    """Keeps `1` out of `10`, `-1` and `1.5`, and `negative` out of `non-negative`. Chinese has no words."""
    left = rf"(?<!{_LETTER})(?<!{_LETTER}-)" if re.match(_LETTER, form[0]) else ""
    right = rf"(?!-?{_LETTER})" if re.match(_LETTER, form[-1]) else ""
    if form[0].isdigit():
        left += r"(?<!-)(?<!\d[.,:])"
    if form[-1].isdigit():
        right += r"(?![.,:]\d|%|[.)、] *[^\s\d])"  # the last is the number of a list item
    return left + re.escape(form) + right


def _mentions(text: str, pattern: re.Pattern[str], labels: Labels) -> Iterator[_Mention]:
    """Each place where a label is named and not denied."""
    for match in pattern.finditer(text):
        before = text[max(0, match.start() - _CONTEXT) : match.start()].rstrip(_DECORATION)
        following = text[match.end() : match.end() + _CONTEXT]
        after = following.lstrip(_DECORATION)
        if re.match(f"[{_HAN}] +[{_HAN}]", match[0][-1] + following) and not _OR_AFTER.match(after):
            after = "," + after  # in Chinese, a space ends a clause
        clause = _CLAUSE_END.split(before)[-1]
        if not _NEGATION.search(clause) and not _DENIED.match(after):
            yield _Mention(labels.by_form[match[0]], before, after, match.start())


def _stated_label(text: str, mentions: list[_Mention]) -> str | None:
    """The one label that is stated. A final answer overrules whatever came before it."""
    finals = [index for index, mention in enumerate(mentions) if _FINAL.search(mention.before)]
    mentions = mentions[finals[0] :] if finals else mentions
    stated: set[str | None] = set()
    previous: _Mention | None = None
    for mention in mentions:
        in_prose = _VERB.search(mention.before)
        follows_label = previous and previous.after.startswith(",") and mention.start - previous.start < 20
        opens, closes = _OPENS.search(mention.before) or in_prose, _CLOSES.match(mention.after)
        or_before, or_after = _OR_BEFORE.search(mention.before), _OR_AFTER.match(mention.after)
        if (or_before and (closes or or_after)) or (opens and or_after):
            return None  # one of several choices
        if closes and (opens or (follows_label and stated)):
            stated.add(mention.label)
            if in_prose and _taken_back(text, mention, mentions[-1]):
                return None
        previous = mention
    return _only(stated)


def _taken_back(text: str, mention: _Mention, last: _Mention) -> bool:
    """As in "it looks to be A, but B fits better"."""
    return last.label != mention.label and bool(_BUT.search(text, mention.start, last.start))
