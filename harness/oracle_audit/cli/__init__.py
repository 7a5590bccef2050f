"""The `audit` command. Each subcommand is `cli/<name>.py:command`, imported only when it runs."""

import contextlib
import gc
import importlib
import io
import os
import signal
import sys
from types import FrameType
from typing import Any, NoReturn

import click
from click.shell_completion import CompletionItem

from oracle_audit import __version__
from oracle_audit.errors import AuditError, Exit
lazy from oracle_audit.render.text import printable

# The summaries stand here so that `audit --help` and completion import no command.
COMMANDS = {
    "mutate": "Run mutants against the tests.",
    "list": "List mutants without running them.",
    "show": "Show a mutant's diff, outcome, killing test and input.",
    "replay": "Run one mutant again, with pytest's full output.",
    "explain": "Find why survivors survived, and tests that kill them.",
    "accept": "Record reviewed survivors, so that they pass the gate.",
    "report": "Write audit records, or the verdicts in another format.",
    "verify": "Check audit records against their evidence.",
    "attest": "Stamp a campaign's attestations with your name.",
    "merge": "Join the results of shards, and apply the gate.",
    "init": "Write a first campaign and a CI workflow.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [name for name in COMMANDS if name.startswith(incomplete)]
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [CompletionItem(name, help=COMMANDS[name]) for name in names] + options


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="audit")
def audit() -> None:
    """Mutation testing for pytest projects: would these tests notice if the code were wrong?

    Start with `audit mutate` in a folder where `pytest` passes.
    """


class Output(io.FileIO):
    """A standard stream whose reader may leave, as `head` does, without changing the run or its exit code."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def main() -> NoReturn:
    # Nearly all that a command allocates lives until it ends, so frequent collections find nothing.
    gc.set_threshold(100_000)
    sys.stdout, sys.stderr = _tolerant(1, sys.stdout.encoding), _tolerant(2, sys.stderr.encoding)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _interrupt)
    try:
        code = audit.main(prog_name="audit", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        _leave(Exit.USAGE)
    except click.Abort, KeyboardInterrupt:
        _leave(Exit.INTERRUPTED, "Interrupted.")
    except AuditError as error:
        _leave(error.exit_code, f"Error: {error}")
    except OSError as error:
        _leave(Exit.INCOMPLETE, f"Error: {error}. Put that right and run the command again.")
    except Exception:
        # Python's own code would be 1, which scripts read as a verdict.
        sys.excepthook(*sys.exc_info())
        _leave(Exit.INCOMPLETE, "Error: this is a fault in audit. Please report it with the lines above.")
    _leave(code or Exit.OK)


def _tolerant(descriptor: int, encoding: str) -> io.TextIOWrapper:
    stream = io.BufferedWriter(Output(descriptor, "w", closefd=False))
    return io.TextIOWrapper(stream, encoding, errors="backslashreplace", line_buffering=True)


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    raise KeyboardInterrupt


def _leave(code: int, message: str = "") -> NoReturn:
    if message:
        with contextlib.suppress(OSError):
            print(printable(message), file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:
        # Or the interpreter would try again as it exits, and replace our exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    gc.freeze()  # Spares the interpreter a last collection.
    sys.exit(code)
