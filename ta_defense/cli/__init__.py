"""Each command of the command line parses its options, calls one function, and prints."""

import atexit
import gc
from inspect import cleandoc
from typing import Any

import click

from ta_defense.cli import (
    analysis,
    evaluation,
    exporting,
    inspection,
    preparation,
    scanning,
    single_inputs,
    suites,
)
from ta_defense.cli.completion import add_completion
from ta_defense.cli.repeats import refuse_repeats
from ta_defense.support.errors import InputError, TaDefenseError
from ta_defense.support.text import printable


class _Commands(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, arguments = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(command, click.Context(command, ctx, name), arguments)
        return name, command, arguments

    def invoke(self, ctx: click.Context) -> Any:
        # At its exit, Python would spend a second on looking for garbage in the imported libraries.
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # As with `| head`. Click ends quietly.
        except (TaDefenseError, OSError) as error:
            failure = click.ClickException("\n".join(map(printable, str(error).split("\n"))))
            failure.exit_code = 2 if isinstance(error, InputError) else 1  # type: ignore[misc]
            raise failure from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ta-defense")
def main() -> None:
    """Find how a text classifier is evaded, defend it, and prove how much holds."""


for _command in (
    preparation.setup,
    preparation.list_names,
    inspection.inspect,
    scanning.scan,
    preparation.train,
    preparation.guard,
    evaluation.evaluate,
    suites.bench,
    evaluation.leaderboard,
    evaluation.examples,
    single_inputs.attack,
    single_inputs.predict,
    analysis.analyze,
    exporting.export,
):
    # Click would cut a long summary short, but it wraps one that it is given.
    _command.short_help = cleandoc(_command.help or "").partition("\n\n")[0]
    add_completion(_command)
    main.add_command(_command)
