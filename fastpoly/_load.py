"""`fastpoly.load`."""

from typing import Any

from fastpoly._archive import Path, damaged, read_archive
from fastpoly._model import storage
from fastpoly._model.fit import Fit
from fastpoly.multivariate import MultivariateFit
from fastpoly.multivariate._model import unpack


def load(path: Path) -> Any:
    """Read a saved fit, of one input or several. Its predictions are the same, bit for bit.

    >>> fp.fit([0, 1], [1, 3], 1).save(folder / "line.model")
    >>> fp.load(folder / "line.model")(2)
    5.0
    """
    header, arrays = read_archive(path)
    try:
        return _READERS[header["kind"]](header, arrays)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise damaged(path) from error


_READERS = {
    "fit": lambda header, arrays: Fit(storage.unpack(header, arrays)),
    "multivariate": lambda header, arrays: MultivariateFit(unpack(header, arrays)),
}
