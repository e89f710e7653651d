"""`fastpoly.simulate`: the data of each seed, exactly as NumPy would draw them."""

import ctypes
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import floats
from fastpoly._inputs.options import integer
from fastpoly._inputs.seeds import Seeds, read_seeds, seed_halves
from fastpoly._limits import require_memory
from fastpoly._threads import run, spans
from fastpoly.kernels.draw import draw

Truth = Callable[[Floats], ArrayLike]

_thread = threading.local()


@dataclass(frozen=True)
class Uniform:
    """n points of x that each seed draws anew, evenly between low and high.

    >>> fp.simulate(np.sin, fp.Uniform(0, 1, 3), seeds=1)[0].round(3)
    array([[0.637, 0.27 , 0.041]])
    """

    low: float
    high: float
    n: int

    def __post_init__(self) -> None:
        integer(self.n, "The number of uniform points", 1)
        ends = floats([self.low, self.high], "low and high")
        if ends.shape != (2,) or not 0 < float(ends[1]) - float(ends[0]) < np.inf:
            raise ValueError(
                f"Uniform needs finite numbers with low < high, not {self.low} and {self.high}."
            )

    def __len__(self) -> int:
        return int(self.n)


class Experiment:
    """How each seed's data come about: training points, then any test points."""

    def __init__(self, truth: Truth, x: Any, noise: ArrayLike, test_x: Any) -> None:
        if not callable(truth):
            raise TypeError(f"truth must be a function of x, such as numpy.sin, not {truth!r:.60}.")
        self.truth = truth
        self.parts = [_read_part(x, "x")]
        if test_x is not None:
            self.parts.append(_read_part(test_x, "test_x"))
        self.edges = np.cumsum([0, *map(len, self.parts)]).tolist()
        self.n = self.edges[-1]
        self.shares_x = not any(isinstance(part, Uniform) for part in self.parts)
        require_memory(64 * self.n, f"{self.n:,} points a seed", "Use fewer points.")
        self.noise = self._read_noise(noise)
        self.fixed_x, self.fixed_truth = np.zeros(self.n), np.zeros(self.n)
        self._layout = np.full((len(self.parts), 4), np.nan)  # Start, stop, low and width.
        for row, (part, points) in zip(self._layout, self._places(), strict=True):
            row[:2] = points.start, points.stop
            if isinstance(part, Uniform):
                row[2:] = float(part.low), float(part.high) - float(part.low)
            else:
                self.fixed_x[points], self.fixed_truth[points] = part, self._truth_at(part)

    def draw(self, seeds: Seeds) -> tuple[Floats, Floats]:
        """x, as one row if all seeds share it, and y."""
        y = np.empty((len(seeds), self.n))
        x = self.fixed_x[None] if self.shares_x else np.repeat(self.fixed_x[None], len(seeds), 0)
        recipe, work = (self._layout, self.noise, self.fixed_truth), np.empty(12, np.int64)
        draw(*_generator(), *seed_halves(seeds), *recipe, work, x, y)
        for part, points in self._places():
            if isinstance(part, Uniform):
                y[:, points] += self._truth_at(x[:, points])
        return x, y

    def _places(self) -> list[tuple[Any, slice]]:
        return [(part, slice(*self.edges[i : i + 2])) for i, part in enumerate(self.parts)]

    def _truth_at(self, x: Floats) -> Floats:
        values = floats(self.truth(x.flatten()), "The result of truth")
        if values.shape not in ((), (x.size,)):
            raise ValueError(
                f"truth must give one value for each x, but gave shape {values.shape} for "
                f"{x.size} of them."
            )
        values = np.broadcast_to(values, (x.size,)).reshape(x.shape)
        if not (finite := np.isfinite(values)).all():
            raise ValueError(
                f"truth is not finite at x = {x[~finite][0]:g}. Change truth, or the range of x."
            )
        return values

    def _read_noise(self, given: ArrayLike) -> Floats:
        noise = floats(given, "noise")
        if not ((noise >= 0) & (noise < np.inf)).all():
            raise ValueError(
                "noise is a standard deviation, so it must be finite and not negative."
            )
        serves_each_part = all(noise.shape == (len(part),) for part in self.parts)
        if noise.shape not in ((), (self.n,)) and not serves_each_part:
            raise ValueError(
                f"noise must be one number, or one for each of the {self.n} points with any test "
                f"points last, not of shape {noise.shape}."
            )
        return np.resize(noise, self.n)


def simulate(
    truth: Truth,
    x: ArrayLike | Uniform,
    *,
    noise: ArrayLike = 0.05,
    seeds: int | Sequence[int] | NDArray[np.integer] = 1000,
    test_x: ArrayLike | Uniform | None = None,
) -> tuple[Floats, Floats]:
    """The x and y that `sweep` fits: a row for each seed, with any test points last.

    >>> x, y = fp.simulate(np.cos, [0.0, 1.0], seeds=[7])
    >>> bool((y[0] == np.cos(x[0]) + np.random.default_rng(7).normal(0, 0.05, 2)).all())
    True
    """
    experiment, chosen = Experiment(truth, x, noise, test_x), read_seeds(seeds)
    shape = len(chosen), experiment.n
    require_memory(
        16 * shape[0] * shape[1],
        f"The data of {shape[0]:,} seeds",
        "Simulate fewer at a time. sweep stores none.",
    )
    xs, ys = np.empty(shape), np.empty(shape)

    def task(span: slice) -> None:
        xs[span], ys[span] = experiment.draw(chosen[span])

    run(task, spans(shape[0], 100 + 5 * shape[1]), None)
    return xs, ys


def _read_part(given: Any, name: str) -> Floats | Uniform:
    if isinstance(given, Uniform):
        return given
    x = floats(given, name)
    if x.ndim != 1 or not len(x) or not np.isfinite(x).all():
        raise ValueError(
            f"{name} must be a fastpoly.Uniform, or a 1-D array of one or more finite numbers."
        )
    return x


def _generator() -> tuple[np.random.Generator, NDArray[np.uint64], NDArray[np.int64]]:
    """This thread's generator, the four words of its state, and the order that they lie in.

    That memory is private to NumPy, so it is checked against the public state.
    """
    if not hasattr(_thread, "generator"):
        bits: Any = np.random.PCG64(0)
        address = ctypes.c_void_p.from_address(bits.ctypes.state_address).value or 0
        words = np.ctypeslib.as_array((ctypes.c_uint64 * 4).from_address(address))
        public = bits.state["state"]
        expected = [
            public[name] >> shift & (2**64 - 1) for name in ("state", "inc") for shift in (0, 64)
        ]
        if sorted(expected) != sorted(words.tolist()):
            raise RuntimeError(
                f"NumPy {np.__version__} stores its PCG64 state in a new way. Upgrade fastpoly."
            )
        places = np.array([words.tolist().index(word) for word in expected])
        _thread.generator = np.random.Generator(bits), words, places
    return _thread.generator
