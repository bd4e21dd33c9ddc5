"""Findings in words, and among them those about a single run."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import singledispatch
from typing import Any

from harness.analysis import findings, readers, slices, unparsed
from harness.analysis.findings import Finding
from harness.language import ENGLISH, joined, speaking, tr, trn
from harness.text import command_line, listing


@singledispatch
def sentence(finding: Finding) -> str:
    """Each kind of finding registers its own wording."""
    raise NotImplementedError(finding.code)


def sentences(found: Iterable[Finding]) -> list[str]:
    return [sentence(finding) for finding in found]


def in_english(finding: Finding) -> str:
    """For JSON, which never changes with the language."""
    with speaking(ENGLISH):
        return sentence(finding)


def worded(data: dict[str, Any]) -> dict[str, Any]:
    """A result's JSON with the findings in its lists turned into their sentences."""
    return {
        key: [in_english(one) if isinstance(one, Finding) else one for one in value]
        if isinstance(value, list)
        else value
        for key, value in data.items()
    }


def some_of(examples: Iterable[str], total: int) -> str:
    """`a, b and 7 more`, from the first few of many."""
    shown = list(examples)
    if total <= len(shown):
        return listing(shown)
    return tr("{examples} and {n:,} more", examples=listing(shown), n=total - len(shown))


@sentence.register
def _no_llm(_: findings.NoLlm) -> str:
    return tr("builtin is a word-overlap baseline and no LLM: its scores say nothing about any LLM.")


@sentence.register
def _several_models(found: findings.SeveralModels) -> str:
    parts = (
        tr("{name} gave {replies:,} replies", **asdict(model))
        if model.accuracy is None
        else tr("{name} gave {replies:,} replies (accuracy {accuracy:.3f}, macro_f1 {macro_f1:.3f})", **asdict(model))
        for model in found.models
    )
    return tr(
        "{run} was answered by {n} models, so its figures are those of a mixture: {models}.",
        run=found.run,
        n=len(found.models),
        models=joined(parts, tr("; ")),
    )


@sentence.register
def _cut_off(found: findings.CutOff) -> str:
    return trn(
        "In {run}, max_tokens cut off {n:,} reply, which counts as unparsed. Raise it in model.params.",
        "In {run}, max_tokens cut off {n:,} replies, which count as unparsed. Raise it in model.params.",
        found.replies,
        run=found.run,
    )


@sentence.register
def _servers_temperature(_: findings.ServersTemperature) -> str:
    return tr(
        "No temperature was sent, so the server's own applies. It is often 1, which makes scores noisy: "
        "set model.params.temperature to 0 where the model allows it."
    )


@sentence.register
def _limited(found: findings.Limited) -> str:
    return tr("{run} covers {asked:,} of the {posts:,} posts in its file.", **vars(found))


@sentence.register
def _posts_in_prompt(found: findings.PostsInPrompt) -> str:
    return trn(
        "The prompt of {run} holds {n:,} post of the dataset as an example, which flatters the score: {examples}",
        "The prompt of {run} holds {n:,} posts of the dataset as examples, which flatters the score: {examples}",
        found.posts,
        run=found.run,
        examples=some_of(found.examples[:3], found.posts),
    )


@sentence.register
def _slices_gathered(found: slices.SlicesGathered) -> str:
    return tr(
        "The column {column} has {values:,} values. The {shown} largest are shown, and the slice (all others) "
        "gathers the remaining {gathered:,}, with {posts:,} of the posts.",
        shown=slices.MOST_VALUES,
        **vars(found),
    )


@sentence.register
def _two_readers(found: readers.TwoReaders) -> str:
    return tr(
        "One version of harness began {run} and another resumed it, and each read its own replies. "
        "Comparisons read them all one way.",
        run=found.run,
    )


@sentence.register
def _parse_would_read(found: unparsed.ParseWouldRead) -> str:
    return tr("`parse: {parse}` would read {replies:,} of the {unparsed:,} unparsed replies.", **vars(found))


@sentence.register
def _alias_would_read(found: unparsed.AliasWouldRead) -> str:
    if found.label is None:
        return tr(
            "{replies:,} of the {unparsed:,} unparsed replies answer '{alias}', which is no label. If it means one, "
            "add it under `aliases`.",
            **vars(found),
        )
    return tr(
        "{replies:,} of the {unparsed:,} unparsed replies answer '{alias}'. If that means {label}, "
        '`aliases: {{"{alias}": "{label}"}}` would read them.',
        **vars(found),
    )


@sentence.register
def _rereading_is_free(found: unparsed.RereadingIsFree) -> str:
    if found.labelled:
        return tr(
            "With that in the experiment, reading the stored replies again is free: {command}",
            command=command_line(["rescore", found.run, "EXP"]),
        )
    return tr("With that in the experiment, run `predict` again: replies that are still in the cache are free.")
