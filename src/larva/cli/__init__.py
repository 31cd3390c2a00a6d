"""The `larva` command. Each subcommand is a module here with a `main`, imported only when it is named."""

from __future__ import annotations

import gc
import os
import sys

from larva.cli.options import HelpShown, UsageError, two_columns, with_suggestion
from larva.driver.signals import finish_stopping, unwind_on_stop
from larva.source import LarvaError, print_diagnostics

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

COMMANDS = {
    "build": "compile sources into an executable or a library",
    "run": "compile sources and run the program",
    "lib": "compile sources into one shared library per namespace",
    "bind": "write Antril bindings for a C library, or list its exports",
    "abi": "show how each function's arguments and result travel",
    "inject": "link objects into a finished executable",
    "instrument": "make an executable count what it runs",
    "profile": "report the counts of an instrumented executable",
    "targets": "show what this machine can build and run",
    "cache": "show or clear the cache",
}
_USAGE = "larva COMMAND [ARGUMENT...]"
_INTERRUPTED = 130


def main() -> NoReturn:
    """Run the process's command line and end at once: freeing a compiler's objects one by one takes a while."""
    gc.disable()  # the process is short, and what it allocates mostly lives to the end
    unwind_on_stop()
    status = dispatch(sys.argv[1:])
    finish_stopping()
    os._exit(status)


def dispatch(arguments: list[str]) -> int:
    """Run one command line, and turn whatever goes wrong into a message and an exit status."""
    try:
        try:
            return _run(arguments)
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except HelpShown:
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return 1  # the reader has seen enough
    except UsageError as error:
        _complain(LarvaError(str(error)))
        return 2
    except LarvaError as error:
        _complain(error)
    except Exception as error:
        from larva.driver.interpreter import as_larva_error

        explained = as_larva_error(error)
        explained.__cause__ = error
        _complain(explained)
    return 1


def _run(arguments: list[str]) -> int:
    if arguments[:1] == ["help"] and arguments[1:]:
        arguments = [arguments[1], "--help"]
    name = arguments[0] if arguments else ""
    if name in COMMANDS:
        __import__(f"larva.cli.{name}")
        status: int = sys.modules[f"larva.cli.{name}"].main(arguments[1:])
        return status
    if name in ("--version", "-V"):
        from larva import __version__

        print(f"larva {__version__}")
        return 0
    overview = f"usage: {_USAGE}\n\n{two_columns(list(COMMANDS.items()))}\n`larva COMMAND --help` describes a command."
    if name in ("--help", "-h", "help"):
        print(overview)
        return 0
    problem = with_suggestion(f"unknown command `{name}`", name, COMMANDS) if name else "a command is needed"
    raise UsageError(f"{problem}\n{overview}")


def _complain(error: LarvaError) -> None:
    try:
        if error.__cause__ and os.environ.get("LARVA_TRACEBACK", "") not in ("", "0"):
            import traceback

            traceback.print_exception(error.__cause__)
        if error.diagnostics:
            print_diagnostics(error.diagnostics)
        else:
            sys.stderr.write(f"larva: {error.message}\n")
        sys.stderr.flush()
    except (OSError, AttributeError):
        pass  # standard error is closed, so the exit status has to say it all
