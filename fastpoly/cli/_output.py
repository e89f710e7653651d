"""Where a result goes: standard output, a table, a picture and a saved model."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from fastpoly._atomic import replacing
from fastpoly._extras import require
from fastpoly.cli._json import to_json
from fastpoly.cli._terminal import note, working

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

OUTPUT = Group("Output", sort_key=3)

_STANDARD_OUTPUT = Path("-")
_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps", ".tif", ".tiff", ".webp")
_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".json", *_PICTURES)


@dataclass(kw_only=True)
class Report:
    """A result in each of its forms. Only those asked for are made."""

    frame: Callable[[], "DataFrame"]
    fields: Callable[[], Mapping[str, Any]]
    text: Callable[[], list[str]] | None = None  # Without it, the table is the answer.
    draw: Callable[["Axes"], object] | None = None
    save: Callable[[Path], object] | None = None
    notes: tuple[str, ...] = ()


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Output:
    json: Annotated[bool, Parameter(show_default=False)] = False
    """Print one JSON object instead."""

    out: Annotated[Path | None, Parameter(metavar="TABLE.csv")] = None
    """Write the full table as CSV, or print it for -."""

    def check(self, *inputs: str | None) -> None:
        """Refuse now what could not be written after the work."""
        if self.out == _STANDARD_OUTPUT and self.json:
            raise ValueError("--json and --out - would both print; give --out a file name")
        if self.out and self.out.suffix.lower() in _NOT_CSV:
            raise ValueError(f"--out writes CSV, not {self.out.suffix}; end its name with .csv")
        taken = {os.path.realpath(path): "an input" for path in inputs if path}
        for option, path in self._files().items():
            if problem := _why_unwritable(path, taken):
                raise ValueError(f"cannot write {option} {str(path)!r}: {problem}")
            taken[os.path.realpath(path)] = f"written by {option}"

    def deliver(self, report: Report) -> None:
        """No file is replaced until all of them, and the text, are complete."""
        prints_table = self.out == _STANDARD_OUTPUT or not (self.out or self.json or report.text)
        text = ""
        if self.json:
            text = to_json(report.fields())
        elif report.text and not prints_table:
            text = "\n\n".join(filter(None, report.text()))
        with working("Writing"), ExitStack() as drafts:
            for option, path in self._files().items():
                _WRITERS[option](report, drafts.enter_context(replacing(path)))
        for message in filter(None, report.notes):
            note(message)
        if prints_table:
            _write_table(report, sys.stdout)
        elif text:
            print(text)

    def _files(self) -> dict[str, Path]:
        paths = {f"--{name}": path for name, path in vars(self).items() if isinstance(path, Path)}
        if self.out == _STANDARD_OUTPUT:
            del paths["--out"]
        return paths


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class PlotOutput(Output):
    plot: Annotated[Path | None, Parameter(metavar="FILE")] = None
    """Draw a picture, as .png, .svg or .pdf."""

    def check(self, *inputs: str | None) -> None:
        super().check(*inputs)
        if self.plot:
            if self.plot.suffix.lower() not in _PICTURES:
                raise ValueError(
                    f"cannot tell the format of --plot {str(self.plot)!r}; "
                    f"end its name with one of {', '.join(_PICTURES)}"
                )
            require("matplotlib", "plot")


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class ModelOutput(PlotOutput):
    save: Annotated[Path | None, Parameter(metavar="MODEL")] = None
    """Save the fit for fastpoly predict."""


def _why_unwritable(path: Path, taken: Mapping[str, str]) -> str | None:
    if path.is_dir():
        return "it is a folder; add a file name"
    if path.exists() and not path.is_file():
        return None  # A pipe or a device.
    target = Path(os.path.realpath(path))
    if str(target) in taken:
        return f"it is also {taken[str(target)]}; choose another name"
    if not target.parent.is_dir():
        return "its folder does not exist; create it first"
    if not all(os.access(part, os.W_OK) for part in (target.parent, target) if part.exists()):
        return "it or its folder is read-only; choose another place"
    return None


def _write_table(report: Report, target: Any) -> None:
    from fastpoly._files import write_table

    write_table(report.frame(), target)


def _write_picture(report: Report, path: Path) -> None:
    from matplotlib.figure import Figure  # Unlike pyplot, it needs no display.

    assert report.draw
    figure = Figure(figsize=(8, 5), dpi=150, layout="constrained")
    report.draw(figure.subplots())
    figure.savefig(path)


def _write_model(report: Report, path: Path) -> None:
    assert report.save
    report.save(path)


_WRITERS = {"--out": _write_table, "--plot": _write_picture, "--save": _write_model}
