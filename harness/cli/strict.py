"""Refusing an option that is given twice. Left to itself, click keeps the last value and drops the others."""

import copy

import click

from harness.language import tr
from harness.text import excerpt


class StrictGroup(click.Group):
    """Checks the arguments of every command under it, however deep."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        inner, words = command, rest
        while isinstance(inner, click.Group) and words:
            inner, words = inner.get_command(ctx, words[0]), words[1:]
        if inner is not None:
            _refuse_repeats(inner, words, ctx)
        return name, command, rest


def _refuse_repeats(command: click.Command, words: list[str], parent: click.Context) -> None:
    valued = [each for each in command.params if isinstance(each, click.Option) and not each.is_flag]
    collecting = [copy.copy(option) for option in valued]
    for option in collecting:
        option.multiple = True
    # The command itself reports any other mistake.
    context = click.Context(command, parent, resilient_parsing=True, ignore_unknown_options=True)
    given, _, _ = click.Command(None, params=[*collecting]).make_parser(context).parse_args(list(words))
    for option in valued:
        values = given.get(option.name or "", [])
        if not option.multiple:
            _require_one(max(option.opts, key=len), values)
        elif "--set" in option.opts:
            pairs = [value.partition("=") for value in values]
            for key in dict.fromkeys(key.strip() for key, equals, _ in pairs if equals):
                _require_one(f"--set {excerpt(key)}", [value for other, _, value in pairs if other.strip() == key])


def _require_one(option: str, values: list[str]) -> None:
    # The values are not quoted, since one might be a secret.
    if (count := len(set(values))) > 1:
        message = tr("{option} takes one value, and was given {count}. Keep one.", option=option, count=count)
        raise click.UsageError(message)
