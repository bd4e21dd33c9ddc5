"""Which `parse` or alias would read many of a run's unparsed replies."""

import difflib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from harness.analysis.findings import Finding
from harness.inputs.experiment import Experiment, ParseSettings
from harness.run.records import Record
from harness.run.types import CorpusRun, Run
from harness.scoring.labels import label_form

FEWEST = 3
SHARE_OF_UNPARSED = 0.05
"""A setting is worth naming if it reads at least `FEWEST` replies, and this share of the unparsed ones."""
_LOOKED_AT = 300
"""Guesses come from this many different replies, the commonest. They are then tried on all."""
_FIRST_REPLIES = 50_000
"""The commonest are looked for among so many."""
_MOST_NAMED = 3


@dataclass(frozen=True)
class ParseWouldRead(Finding):
    code = "parse_would_read"
    parse: str
    """As it is written in an experiment."""
    replies: int
    unparsed: int


@dataclass(frozen=True)
class AliasWouldRead(Finding):
    code = "alias_would_read"
    alias: str
    label: str | None
    """The label that it resembles in spelling. Gold labels have no say, since that would fit the alias to them."""
    replies: int
    unparsed: int


@dataclass(frozen=True)
class RereadingIsFree(Finding):
    code = "rereading_is_free"
    run: str
    labelled: bool


def advice_on(run: Run) -> list[Finding]:
    """Each count comes from trying the setting on the stored replies."""
    if run.counts["unparsed"] < FEWEST or not run.complete:
        return []
    unread = run.replies(lambda kind: kind.ending == "answered" and kind.status == "unparsed")
    read = run.replies(lambda kind: kind.ending == "answered" and kind.status == "ok")
    total = run.counts["unparsed"]
    enough = max(FEWEST, SHARE_OF_UNPARSED * total)

    advice: list[Finding] = []
    for setting in _settings_to_try(run.experiment, unread):
        parser = _parser(run.experiment, setting, {})
        # A setting that loses or changes readings is no advice.
        if (gained := _count(parser, unread)) >= enough and all(parser(r.reply.text) == r.predicted for r in read):
            advice.append(ParseWouldRead(_as_yaml(setting), gained, total))
            break
    if not advice:
        advice += [AliasWouldRead(*found, total) for found in _aliases(run.experiment, unread) if found[2] >= enough]
    return [*advice, RereadingIsFree(run.name, not isinstance(run, CorpusRun))] if advice else []


def _parser(
    experiment: Experiment, setting: ParseSettings, more_aliases: dict[str, str]
) -> Callable[[str], str | None]:
    aliases = experiment.aliases | more_aliases
    parser = Experiment(name=experiment.name, labels=experiment.labels, aliases=aliases, parse=setting).parser()
    return lru_cache(maxsize=4096)(parser)


def _count(parser: Callable[[str], str | None], replies: Sequence[Record]) -> int:
    return sum(bool(parser(record.reply.text)) for record in replies)


def _commonest(guess: Callable[[str], Iterable[str]], replies: Sequence[Record]) -> list[str]:
    found: Counter[str] = Counter()
    texts = Counter(record.reply.text for record in islice(replies, _FIRST_REPLIES))
    for text, count in texts.most_common(_LOOKED_AT):
        found.update(dict.fromkeys(guess(text), count))
    return [name for name, count in found.most_common(_MOST_NAMED) if count >= FEWEST]


def _settings_to_try(experiment: Experiment, unread: Sequence[Record]) -> list[ParseSettings]:
    """The lenient reader is tried even if it is the run's own, which an older version may have read."""
    from harness.scoring.reading import guesses

    labels = experiment.label_set
    fields = _commonest(lambda text: guesses.json_fields(text, labels), unread)
    regexes = _commonest(lambda text: guesses.regexes(text, labels), unread)
    by_field = [ParseSettings(json=field) for field in fields]
    return [ParseSettings(), *by_field, *(ParseSettings(regex=regex) for regex in regexes)]


def _aliases(experiment: Experiment, unread: Sequence[Record]) -> list[tuple[str, str | None, int]]:
    """Each alias, the label that it resembles, and how many replies it would read."""
    from harness.scoring.reading import guesses

    labels, mode = experiment.label_set, experiment.parse
    found = []
    for name in _commonest(lambda text: guesses.unknown_names(text, labels, mode.json_field, mode.regex), unread):
        close = difflib.get_close_matches(label_form(name), labels.by_form, n=1, cutoff=0.65)
        label = labels.by_form[close[0]] if close else None
        parser = _parser(experiment, mode, {name: label or labels.names[0]})
        found.append((name, label, _count(parser, unread)))
    return found


def _as_yaml(setting: ParseSettings) -> str:
    if setting.regex:
        return "{regex: '" + setting.regex.replace("'", "''") + "'}"
    if field := setting.json_field:
        return f"{{json: {json.dumps(field, ensure_ascii=False)}}}"
    return "lenient"
