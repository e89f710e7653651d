"""One run, in which every error and warning ends as one line."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import CycloptsError

from fastpoly.cli._app import app
from fastpoly.cli._messages import explain, in_shell_terms
from fastpoly.cli._terminal import note

_BAD_INPUT = (CycloptsError, ValueError, OverflowError, OSError, ImportError, MemoryError)
_CLOSED_PIPE = 141  # What a shell reports for SIGPIPE.


def run(arguments: Sequence[str] | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output is a file like any other that we write, whatever the locale.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        _call_command(arguments)
    except BrokenPipeError:
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _CLOSED_PIPE
    except _BAD_INPUT as error:
        note(f"Error: {explain(error)}")
        return 2
    except Exception as error:
        note(f"Error: fastpoly itself failed, with {error!r}. Please report this command.")
        return 1
    return 0


def _call_command(arguments: Sequence[str] | None) -> None:
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
        command(*bound.args, **bound.kwargs)
    sys.stdout.flush()
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        note(f"Warning: {in_shell_terms(message)}")
