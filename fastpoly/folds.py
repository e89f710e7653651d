"""Ways to split rows into folds, index for index as scikit-learn does, without importing it."""

import math
import reprlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastpoly._limits import require_memory

__all__ = ["Scheme", "blocks", "forward", "holdout", "kfold", "train_blocks"]

Indices = NDArray[np.int64]
Pair = tuple[Indices, Indices]

_PAIR_OVERHEAD_BYTES = 300  # A tuple and two array headers, which outweigh the indices of few rows.
_LARGEST_CACHED_BYTES = 2**18
_CHOICES = (
    'Pass a number of folds, "loo", a scheme such as fastpoly.folds.blocks(5), '
    "a scikit-learn splitter, or a list of (train, test) index pairs."
)


@dataclass(frozen=True, repr=False)
class Scheme:
    """A rule that splits any number of rows. It also serves as a scikit-learn splitter.

    Make one with `kfold`, `holdout`, `blocks`, `forward` or `train_blocks`.

    >>> kfold(5, repeats=2)
    kfold(5, seed=0, repeats=2)
    """

    kind: Literal["kfold", "holdout", "blocks", "forward", "train_blocks"]
    k: int = 1
    seed: int | None = None
    repeats: int = 1
    test_size: float = 0

    def __repr__(self) -> str:
        seed = "" if self.seed is None else f", seed={self.seed}"
        repeats = "" if self.repeats == 1 else f", repeats={self.repeats}"
        return f"{self.kind}({self.test_size or self.k}{seed}{repeats})"

    def pairs(self, n: int) -> list[Pair]:
        """The (train, test) row indices of each fold of n rows.

        >>> blocks(2).pairs(3)
        [(array([2]), array([0, 1])), (array([0, 1]), array([2]))]
        """
        n = _integer(n, "n", least=0)
        self._require_rows(n)
        return self._pairs_that_fit(n)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Pair]:
        """The pairs for the rows of X, as scikit-learn asks for them.

        >>> next(forward(2).split([[0.1], [0.2], [0.3]]))
        (array([0]), array([1]))
        """
        return iter(self.pairs(X.shape[0] if hasattr(X, "shape") else len(X)))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds.

        >>> kfold(5, repeats=2).get_n_splits()
        10
        """
        return self.k * self.repeats

    def _test_rows(self, n: int) -> int:
        return math.ceil(self.test_size * n if self.test_size < 1 else self.test_size)

    def _folds_that_fit(self, n: int) -> int:
        """The folds per repeat that n rows can fill, with a row on both sides of each."""
        if n < 2 or self._test_rows(n) >= n:
            return 0
        return min(self.k, n - 1 if self.kind == "forward" else n)

    def _require_rows(self, n: int) -> None:
        if self._folds_that_fit(n) < self.k:
            fix = "a smaller test_size" if self.kind == "holdout" else "fewer folds"
            raise ValueError(
                f"{self} cannot split {n} rows: each fold needs training and test rows. "
                f"Use {fix}, or more data."
            )

    def _nbytes(self, n: int) -> int:
        return self._folds_that_fit(n) * self.repeats * (8 * n + _PAIR_OVERHEAD_BYTES)

    def _pairs_that_fit(self, n: int) -> list[Pair]:
        k = self._folds_that_fit(n)
        if k == 0:
            return []
        _require_room(self._nbytes(n), self, n)
        rows = np.arange(n, dtype=np.int64)
        if self.kind == "forward":
            size = n // (k + 1)
            return [(rows[:at], rows[at : at + size]) for at in range(n - k * size, n, size)]
        if self.kind == "holdout":
            np.random.RandomState(self.seed).shuffle(rows)
            return [(rows[self._test_rows(n) :], rows[: self._test_rows(n)])]

        sizes = n // k + (np.arange(k) < n % k)
        block_of_row = np.repeat(np.arange(k, dtype=np.min_scalar_type(k)), sizes)
        if self.kind == "blocks":
            return _hold_out_each(block_of_row, k)
        if self.kind == "train_blocks":
            return [(block, rest) for rest, block in _hold_out_each(block_of_row, k)]

        random = np.random.RandomState(self.seed)
        fold_of_row = np.empty_like(block_of_row)
        pairs = []
        for _ in range(self.repeats):
            fold_of_row[random.permutation(rows)] = block_of_row
            pairs += _hold_out_each(fold_of_row, k)
        return pairs


def kfold(k: int, seed: int = 0, repeats: int = 1) -> Scheme:
    """k shuffled folds, drawn `repeats` times, as shuffled `KFold` and `RepeatedKFold`.

    >>> [test.tolist() for train, test in kfold(3).pairs(6)]
    [[2, 5], [1, 3], [0, 4]]
    """
    return Scheme("kfold", _fold_count(k), _seed(seed), _integer(repeats, "repeats", least=1))


def holdout(test_size: float, seed: int = 0) -> Scheme:
    """One shuffled fold that tests on a fraction or a count of rows, as `train_test_split`.

    >>> holdout(0.25).pairs(8)
    [(array([1, 7, 3, 0, 5, 4]), array([6, 2]))]
    """
    wanted = "test_size must be a fraction between 0 and 1, or an integer count of rows"
    if not isinstance(test_size, Real):
        raise TypeError(f"{wanted}, not {test_size!r}.")
    if isinstance(test_size, Integral):
        return Scheme("holdout", seed=_seed(seed), test_size=_integer(test_size, "test_size", 1))
    if not 0 < test_size < 1:
        raise ValueError(f"{wanted}, not {test_size!r}.")
    return Scheme("holdout", seed=_seed(seed), test_size=float(test_size))


def blocks(k: int) -> Scheme:
    """Test on each of k contiguous blocks and train on the rest, as unshuffled `KFold`.

    >>> [test.tolist() for train, test in blocks(3).pairs(7)]
    [[0, 1, 2], [3, 4], [5, 6]]
    """
    return Scheme("blocks", _fold_count(k))


def forward(k: int) -> Scheme:
    """Test on each of the last k of k + 1 blocks and train on its past, as `TimeSeriesSplit`.

    >>> forward(2).pairs(6)
    [(array([0, 1]), array([2, 3])), (array([0, 1, 2, 3]), array([4, 5]))]
    """
    return Scheme("forward", _fold_count(k))


def train_blocks(k: int) -> Scheme:
    """Train on each of k contiguous blocks and test on all the rest.

    >>> train_blocks(3).pairs(6)[1]
    (array([2, 3]), array([0, 1, 4, 5]))
    """
    return Scheme("train_blocks", _fold_count(k))


def resolve(folds: Any, n: int, *, ragged: bool = False) -> list[Pair]:
    """Turn any `folds` argument but "loo" into read-only, contiguous int64 indices in [0, n).

    With `ragged`, the n rows are one group of a long table: indices are refused, and a group
    too small for its scheme gets the folds that it can fill, possibly none.

    >>> resolve([([0, 1], [-1])], 3)
    [(array([0, 1]), array([2]))]
    >>> len(resolve(blocks(5), 3, ragged=True))
    3
    """
    if isinstance(folds, np.ndarray) and folds.ndim == 0:
        folds = folds.item()
    if isinstance(folds, Real | np.bool_):
        scheme = kfold(folds)  # type: ignore[arg-type]
        return _scheme_pairs(scheme, n) or _freeze([(np.arange(n), np.arange(0))])
    if isinstance(folds, Scheme):
        if not ragged:
            folds._require_rows(n)
        return _scheme_pairs(folds, n)
    if isinstance(folds, str | bytes):
        raise ValueError(f"Unknown folds {folds!r}. {_CHOICES}")
    if isinstance(folds, type) or not (hasattr(folds, "split") or isinstance(folds, Iterable)):
        raise TypeError(f"folds cannot be {folds!r}. {_CHOICES}")
    if ragged:
        raise ValueError(
            "Splitters and index pairs cannot be used with groups, which each have their own "
            'rows. Pass a number of folds, "loo" or a scheme from fastpoly.folds.'
        )
    return _freeze(_splitter_pairs(folds, n) if hasattr(folds, "split") else _given_pairs(folds, n))


def _integer(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def _fold_count(k: Any) -> int:
    try:
        return _integer(k, "The number of folds", least=2)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{error} For one split, use fastpoly.folds.holdout(0.2).") from None


def _seed(seed: Any) -> int:
    if _integer(seed, "seed", least=0) >= 2**32:
        raise ValueError(f"seed must be below 2**32, as in scikit-learn, not {seed}.")
    return int(seed)


def _require_room(nbytes: int, folds: object, n: int) -> None:
    require_memory(
        nbytes,
        f"The indices of {folds} on {n:,} rows",
        'Use fewer folds or repeats, or folds="loo", which needs no indices.',
    )


def _hold_out_each(fold_of_row: NDArray[np.integer], k: int) -> list[Pair]:
    masks = (fold_of_row == fold for fold in range(k))
    return [(np.flatnonzero(~held_out), np.flatnonzero(held_out)) for held_out in masks]


def _freeze(pairs: list[Pair]) -> list[Pair]:
    """Cached arrays must be read-only; all are, so that kernels compile for one array type."""
    for train, test in pairs:
        train.flags.writeable = test.flags.writeable = False
    return pairs


def _scheme_pairs(scheme: Scheme, n: int) -> list[Pair]:
    if scheme._nbytes(n) <= _LARGEST_CACHED_BYTES:
        return list(_cached_pairs(scheme, n))
    return _freeze(scheme._pairs_that_fit(n))


@lru_cache(maxsize=128)
def _cached_pairs(scheme: Scheme, n: int) -> list[Pair]:
    return _freeze(scheme._pairs_that_fit(n))


def _splitter_pairs(splitter: Any, n: int) -> list[Pair]:
    rows = np.broadcast_to(0.0, (n, 1))
    try:
        count = splitter.get_n_splits(rows) if hasattr(splitter, "get_n_splits") else 1
        return _given_pairs(splitter.split(rows), n, expected=int(count))
    except MemoryError:  # A refusal for size is a ValueError too, and has its own way out.
        raise
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{type(splitter).__name__} could not split {n} rows: {error} "
            "If it needs groups or classes, pass folds=list(splitter.split(x, y, groups))."
        ) from error


def _given_pairs(given: Iterable[Any], n: int, expected: int = 1) -> list[Pair]:
    pairs: list[Pair] = []
    nbytes = 0
    for fold, pair in enumerate(given):
        try:
            train, test = pair
        except (TypeError, ValueError):
            raise ValueError(
                f"Fold {fold} is {reprlib.repr(pair)}, not a (train, test) pair. "
                "For one fold, pass [(train, test)]."
            ) from None
        train = _indices(train, n, f"The training rows of fold {fold}")
        test = _indices(test, n, f"The test rows of fold {fold}")
        pairs.append((train, test))
        nbytes += train.nbytes + test.nbytes + _PAIR_OVERHEAD_BYTES
        # Projecting from the folds so far refuses a huge splitter at its first fold.
        count = max(expected, len(pairs))
        _require_room(nbytes * count // len(pairs), f"{count} folds", n)
    if not pairs:
        raise ValueError(
            "folds holds no (train, test) pair. If it is a generator that was already used, "
            "pass a list."
        )
    return pairs


def _indices(given: Any, n: int, what: str) -> Indices:
    """A fresh array of the rows that `given` selects as a NumPy index."""
    if isinstance(given, slice):
        given = range(n)[given]
    try:
        rows = np.asarray(given)
    except ValueError as error:
        raise ValueError(f"{what} are unevenly nested. Pass a flat list of indices.") from error
    if rows.ndim != 1:
        raise ValueError(
            f"{what} must be a 1-D list of indices, not {reprlib.repr(given)}. "
            "For one fold, pass [(train, test)]."
        )
    if rows.size == 0:
        return np.empty(0, np.int64)
    if np.ma.is_masked(given):
        raise ValueError(f"{what} have masked entries. Drop them with .compressed().")
    if rows.dtype.kind == "b":
        if len(rows) != n:
            raise ValueError(f"{what} are a mask of length {len(rows)}. Give all {n} rows a flag.")
        return np.flatnonzero(rows)
    if rows.dtype.kind not in "iu":
        raise TypeError(f"{what} must be integers or a boolean mask, not {rows.dtype}.")
    if rows.dtype == np.int64 and rows.view(np.uint64).max() < n:  # The usual case, in one pass.
        return rows.copy()
    lowest, highest = int(rows.min()), int(rows.max())
    if lowest < -n or highest >= n:
        raise ValueError(
            f"{what} include {highest if highest >= n else lowest}, out of range for {n} rows. "
            "Indices are positions that count from 0."
        )
    rows = rows.astype(np.int64)
    return rows % n if lowest < 0 else rows
