"""The `fastpoly` command, with a module for each subcommand.

Modules here import Numba and pandas only inside functions, so that help comes at once.
"""

from collections.abc import Sequence

_INTERRUPTED = 130  # What a shell reports for SIGINT.


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    try:
        from fastpoly.cli._run import run  # Here, Ctrl-C is quiet during the imports too.

        return run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
