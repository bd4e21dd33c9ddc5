"""The list of commands in `--help`, by the user's steps."""

import click

from harness.cli.strict import StrictGroup
from harness.language import later, tr

STEPS = {
    later("1. Label posts and set up"): ("sample", "init", "labels"),
    later("2. Try a prompt"): ("run", "show", "resume", "rescore", "score"),
    later("3. Choose the best"): ("compare", "rank", "improve"),
    later("4. Classify the corpus"): ("predict",),
    later("5. Watch it every night"): ("accept", "check", "history"),
}


class StepsGroup(StrictGroup):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for step, names in STEPS.items():
            with formatter.section(step):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(80)) for name in names])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        for name, group in self.commands.items():
            if isinstance(group, click.Group) and args[0] in group.commands:
                raise click.UsageError(tr("That command is `harness {command}`.", command=f"{name} {args[0]}"))
        return super().resolve_command(ctx, args)
