"""What `fastpoly.conditioning` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import mpmath
import numpy as np
from numpy.typing import NDArray

from fastpoly._text import counted, table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

ByDegree = dict[str, NDArray[np.float64]]


@dataclass(frozen=True, repr=False, eq=False)
class Conditioning:
    """Condition numbers by basis, and correct digits by method, with an entry for each degree.

    `condition` has the bases "power", "chebyshev", "legendre" and "auto". It is infinite past
    1.8e308, where `log10_condition` still holds. `digits` has those four, "normal" and "polyfit".
    Degrees that the distinct x cannot support are NaN.

    >>> fp.conditioning([-3, 3], 2).condition["power"].round(12)
    array([ 1.,  3., nan])
    """

    condition: ByDegree
    log10_condition: ByDegree
    digits: ByDegree
    n_used: int

    def __repr__(self) -> str:
        degree = np.count_nonzero(~np.isnan(self.digits["auto"])) - 1
        conditions = {
            basis: mpmath.nstr(mpmath.power(10, values[degree]), 3)
            for basis, values in self.log10_condition.items()
        }
        rows = [
            (method, conditions.get(method, ""), f"{digits[degree]:z.1f}")
            for method, digits in self.digits.items()
        ]
        title = f"Conditioning of {counted(self.n_used, 'point')} at degree {degree}"
        return f"{title}\n{table(('method', 'condition', 'digits'), rows)}"

    def to_frame(self) -> "DataFrame":
        """A row for each degree.

        >>> fp.conditioning(range(9), 2).to_frame().columns[[0, 1, -1]].tolist()
        ['degree', 'condition_power', 'digits_polyfit']
        """
        import pandas as pd

        columns: dict[str, NDArray] = {"degree": np.arange(len(self.digits["auto"]))}
        for figure in ("condition", "digits"):
            columns |= {f"{figure}_{name}": row for name, row in getattr(self, figure).items()}
        return pd.DataFrame(columns)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the study against degree.

        >>> len(fp.conditioning(range(9), 4).plot().lines) >= 4
        True
        """
        from fastpoly._plots.conditioning import plot_conditioning

        return plot_conditioning(self, ax)
