"""What a row of a table is made of."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple


class Work(NamedTuple):
    """The least that a workload needs for each unit of its size."""

    fmas: float
    bytes: float


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[..., Any]  # From the workload's data to an array, or a tuple of them.
    limit: int | None = None  # The largest size that is worth waiting for; the time is scaled up.
    rounds: int | None = None  # Exactly so many calls, with no warm-up.
    wrong: bool = False  # Known to lose its digits on this data.
    options: Callable[[], AbstractContextManager[dict]] = lambda: nullcontext({})  # Made untimed.

    def size_for(self, size: int) -> int:
        return min(size, self.limit or size)


@dataclass(frozen=True, eq=False)
class Workload:
    title: str
    data: Callable[[int], tuple]  # From a size to the arguments of every contender.
    sizes: Sequence[int]
    unit: str  # What a size counts, in the plural. Empty where size means nothing.
    ours: Contender
    usual: Contender
    tuned: Sequence[Contender] = ()
    work: Work | None = None
    tolerance: float = 1e-6

    @property
    def contenders(self) -> list[Contender]:
        return [self.ours, *self.tuned, self.usual]


def fastpoly(run: Callable[..., Any], **settings: Any) -> Contender:
    return Contender("fastpoly", run, **settings)
