"""The `lamplighter` command. Each subcommand is the `command` of one module in this package."""

import sys
from importlib import import_module
from typing import NoReturn

import click

from bot.model.errors import InputError, Refusal, TryLater

# Loaded on demand: `pick` and `explain` should not pay for the web server's imports.
SUBCOMMANDS = (
    "demo",
    "init",
    "check-config",
    "setup",
    "doctor",
    "serve",
    "worker",
    "handle-event",
    "status",
    "explain",
    "classify",
    "pick",
    "release",
    "backends",
    "tasks",
    "db",
)


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        command: click.Command = import_module(f"bot.cli.{cmd_name.replace('-', '_')}").command
        return command


@click.group(cls=_Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lamplighter")
def lamplighter() -> None:
    """A release and CI bot for GitHub repositories. Start with `lamplighter demo`.

    Exit codes: 0 done, 1 the work or a check failed, 2 a usage or input error.
    """


def main() -> NoReturn:
    try:
        outcome = lamplighter.main(prog_name="lamplighter", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        _fail(error.format_message(), 2)
    except click.ClickException as error:
        _fail(error.format_message(), 1)
    except InputError as error:
        _fail(str(error), 2)
    except (Refusal, TryLater) as error:
        _fail(str(error), 1)
    except click.Abort:
        _fail("interrupted", 130)
    sys.exit(outcome if isinstance(outcome, int) else 0)


def _fail(message: str, exit_code: int) -> NoReturn:
    click.echo(f"lamplighter: {' '.join(message.split())}", err=True)
    sys.exit(exit_code)
