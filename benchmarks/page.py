"""From times to the tables of docs/performance.md."""

import textwrap
from pathlib import Path

from . import machine
from .digits import markdown
from .workload import Contender, Workload
from .workloads import TABLES

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"

Times = dict[tuple[Workload, int, Contender], float]  # Seconds, scaled to the row's size.


def _figure(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def _duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")  # Or 999.7 ms would show as 1,000 ms.
    units = {"s": 1, "ms": 1e-3, "us": 1e-6}
    unit = next((unit for unit, length in units.items() if seconds >= length), "ns")
    return f"{_figure(seconds / units.get(unit, 1e-9))} {unit}"


def _cells(workload: Workload, size: int, times: Times) -> list[tuple[str, str]]:
    """A row, as pairs of a heading and a cell."""
    seconds = {contender: times[workload, size, contender] for contender in workload.contenders}
    ours = seconds[workload.ours]

    def versus(heading: str, rival: Contender) -> list[tuple[str, str]]:
        marks = " †" * (rival.size_for(size) < size) + " ‡" * rival.wrong
        ratio = seconds[rival] / ours
        return [
            (heading, f"{rival.name}, {_duration(seconds[rival])}{marks}"),
            ("speed-up", f"{_figure(ratio)}x" if ratio > 1 else f"**{ratio:.2g}x**"),
        ]

    cells = [("fastpoly", _duration(ours))]
    if workload.tuned:
        cells += versus("best tuned rival", min(workload.tuned, key=seconds.__getitem__))
    cells += versus("commonly written" if workload.tuned else "against", workload.usual)
    if workload.work:
        cells.append(("floor", _duration(size * machine.floor_seconds(workload.work))))
    return cells


def _title(workload: Workload, size: int) -> str:
    if not workload.unit:
        return workload.title
    singular = size == 1 and workload.unit != "series"
    return f"{workload.title}: {size:,} {workload.unit[:-1] if singular else workload.unit}"


def _table(workloads: list[Workload], times: Times) -> str:
    rows = {}
    for workload in workloads:
        for size in workload.sizes:
            headings, cells = zip(*_cells(workload, size, times), strict=True)
            rows[_title(workload, size)] = cells
    return markdown(["workload", *headings], rows, "s")


def rewrite(times: Times) -> None:
    sections = {marker: _table(workloads, times) for marker, workloads in TABLES.items()}
    sections["machine"] = textwrap.fill(machine.description(), 100, break_on_hyphens=False)
    page = PAGE.read_text("utf-8")
    for marker, text in sections.items():
        start, end = page.index(f"<!-- {marker} -->"), page.index(f"<!-- /{marker} -->")
        page = f"{page[:start]}<!-- {marker} -->\n{text}\n{page[end:]}"
    PAGE.write_text(page, "utf-8")
