"""From the editor's reply to a template that is worth paying for, or the reason why it is not."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from jinja2 import Environment, TemplateSyntaxError, nodes

from harness.errors import InputError
from harness.inputs.dataset import Item
from harness.inputs.prompt import VARIABLES, Prompt
from harness.search.briefing import INCLUDES, Subject
from harness.text import fold, printable

Flaw = Literal[
    "no_template",
    "cut_off",
    "repeated",
    "too_long",
    "broken",
    "adds_include",
    "adds_code",
    "loses_variable",
    "loses_label",
    "quotes_post",
]

GROWTH = 2000
# A whole post counts as quoted from 6 letters, and a part of one from 36 bytes: 12 Chinese characters, or 8 words.
_SHORTEST_POST, _SHORTEST_PART = 6, 36
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})([^`]*)")
# A template may itself speak of such tags, so only a reply that begins with one has thoughts.
_THOUGHTS = re.compile(r"\A\s*<think(ing)?>.*?(</think(ing)?>|\Z)", re.DOTALL)
_HARMLESS_TAG = re.compile(r"""text|labels(\|join(\(("[^"]{0,9}"|'[^']{0,9}')?\))?)?""")


class FlawedError(Exception):
    def __init__(self, flaw: Flaw) -> None:
        self.flaw = flaw


def template_in(reply: str, current: str) -> str:
    """The longest fenced block of the reply, ending as the current template does."""
    lines = re.split(r"\r\n?|\n", _THOUGHTS.sub("", reply))
    fences = [(place, found[1], found[2]) for place, line in enumerate(lines) if (found := _FENCE.fullmatch(line))]
    blocks, unclosed = [], False
    while fences:
        (start, mark, _), *fences = fences
        ends = [place for place, other, language in fences if other.startswith(mark) and not language.strip()]
        if unclosed := not ends:
            break
        # An editor seldom lengthens its fence for a template that has fences of its own.
        end = ends[-1] if mark in current else ends[0]
        blocks.append("\n".join(lines[start + 1 : end]))
        fences = [fence for fence in fences if fence[0] > end]
    if unclosed:
        raise FlawedError("cut_off")
    if not (template := max(blocks, key=len, default="").lstrip("\ufeff")).strip():
        raise FlawedError("no_template")
    return template + "\n" * current.endswith("\n")


class Checks:
    """Holds a candidate to the first template. The editor may change the words, but not the code.

    Posts can steer an editor, and even in the sandbox a new loop could run for ever.
    """

    def __init__(self, subject: Subject, user: str, system: str | None, posts: Sequence[Item], growth: int) -> None:
        self._subject, self._user, self._system, self._posts = subject, user, system, posts
        self.longest = len(subject.template) + growth
        self._tree, self._tags = Environment().parse(subject.template), _tags(subject.template)
        self._labels = self._labels_named(self.prompt(subject.template))
        self._first_letters = letters(subject.template)
        self._whole_posts = [text for post in posts if _is_long_enough(text := letters(post.text))]

    def prompt(self, template: str) -> Prompt:
        templates = {**self._subject.templates, self._subject.edited: template}
        return Prompt(templates, self._user, self._system, self._subject.labels)

    def check(self, template: str, shown: Iterable[Item]) -> None:
        """Raises FlawedError. `shown` has the posts that the editor saw."""
        if len(template) > self.longest:
            raise FlawedError("too_long")
        if printable(template) != template and printable(self._subject.template) == self._subject.template:
            raise FlawedError("broken")
        self._check_code(template)
        try:
            prompt = self.prompt(template)
            for post in self._posts:
                prompt.render(post)
        except InputError:
            raise FlawedError("broken") from None
        try:
            prompt.check_uses_post(self._posts)
        except InputError:
            raise FlawedError("loses_variable") from None
        if self._subject.columns is not None and prompt.columns() != self._subject.columns:
            raise FlawedError("loses_variable")
        if self._labels - self._labels_named(prompt):
            raise FlawedError("loses_label")
        if self._quotes(template, shown):
            raise FlawedError("quotes_post")

    def _check_code(self, template: str) -> None:
        try:
            tree = Environment().parse(template)
        except (TemplateSyntaxError, RecursionError):
            raise FlawedError("broken") from None
        if _includes(tree) - _includes(self._tree):
            raise FlawedError("adds_include")
        if _variables(self._tree) - _variables(tree) or _includes(self._tree) - _includes(tree):
            raise FlawedError("loses_variable")
        added = _tags(template) - self._tags
        if any(count > 1 or not _HARMLESS_TAG.fullmatch(tag) for tag, count in added.items()):
            raise FlawedError("adds_code")

    def _labels_named(self, prompt: Prompt) -> set[str]:
        post = self._posts[0]
        text = fold("\n".join(filter(None, prompt.render(post))).replace(post.text, " "))
        alone = "(?<![a-z0-9]){}(?![a-z0-9])"
        return {label for label in self._subject.labels if re.search(alone.format(re.escape(fold(label))), text)}

    def _quotes(self, template: str, shown: Iterable[Item]) -> bool:
        new = letters(template)
        if any(text in new and text not in self._first_letters for text in self._whole_posts):
            return True
        added = set(_parts(new)).difference(_parts(self._first_letters))
        return any(not added.isdisjoint(_parts(letters(post.text))) for post in shown)


def _parts(text: bytes) -> Iterator[bytes]:
    return (text[start : start + _SHORTEST_PART] for start in range(len(text) - _SHORTEST_PART + 1))


def is_quoted(post: str, among: bytes) -> bool:
    """Whether the whole post stands in the `letters` of a text."""
    return _is_long_enough(text := letters(post)) and text in among


def _is_long_enough(text: bytes) -> bool:
    return len(text.decode()) >= _SHORTEST_POST


def letters(text: str) -> bytes:
    """Without the case, spaces and punctuation that a quotation may change."""
    return re.sub(r"[\W_]+", "", fold(text)).encode()


def _variables(tree: nodes.Template) -> set[str]:
    return {node.name for node in tree.find_all(nodes.Name)} & set(VARIABLES)


def _includes(tree: nodes.Template) -> Counter[str]:
    return Counter(repr(node) for node in tree.find_all(INCLUDES))


def _tags(template: str) -> Counter[str]:
    """The code inside each tag, without its spaces."""
    tags: list[str] = []
    inside = False
    for _, kind, text in Environment().lex(template):
        if kind in ("block_begin", "variable_begin"):
            inside = True
            tags.append("")
        elif kind in ("block_end", "variable_end"):
            inside = False
        elif inside and kind != "whitespace":
            tags[-1] += text
    return Counter(tags)
