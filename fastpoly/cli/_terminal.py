"""Standard error: notes, progress, and word that kernels are compiling."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from rich.console import Console, RenderableType
from rich.progress import Progress, TimeElapsedColumn

from fastpoly._text import printable

_PATIENCE_SECONDS = 0.5


def note(message: str) -> None:
    """One line, left for the terminal to wrap so that logs can be searched."""
    print(printable(message), file=sys.stderr)


class _LateProgress(Progress):
    """A bar that short work never shows."""

    def get_renderables(self) -> Iterable[RenderableType]:
        if any((task.elapsed or 0) > _PATIENCE_SECONDS for task in self.tasks):
            yield from super().get_renderables()


@contextmanager
def working(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal. It pulses until the yielded `progress(done, total)` is called."""
    console = Console(stderr=True)
    bar = _LateProgress(
        *Progress.get_default_columns()[:3],
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    task = bar.add_task(description, total=None)
    with bar:
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def computing(description: str) -> Iterator[Callable[[int, int], None]]:
    """As `working`, and explain the wait if Numba misses its cache."""
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: Any) -> None:
            _announce_compiling()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()), working(description) as progress:
        yield progress


@cache  # Once a process, however many kernels follow.
def _announce_compiling() -> None:
    note("Compiling kernels for this machine. Later runs skip this wait.")
