"""The ways of fitting whose digits are counted, run without their warnings about those digits."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastpoly._arrays import Floats
from fastpoly._inputs.coordinate import NUMBERS
from fastpoly._inputs.data import Data
from fastpoly._inputs.options import read_fit_options
from fastpoly._inputs.series import read_series
from fastpoly._model.evaluation import at_kernel_x
from fastpoly._routes.fitting import fit_batch
from fastpoly._routes.form import Form
from fastpoly._routes.plan import Plan
from fastpoly.kernels.form import CARRY, NODE, step
from fastpoly.reference import Step


def engine_predictions(basis: str, x: Floats, y: Floats, degree: int, x_new: Floats) -> Floats:
    return at_kernel_x(fit_form(read_series(x, y), degree, basis), x_new[None])[0]


def newton_steps(x: Floats, y: Floats, degree: int) -> list[Step]:
    """The basis that the sure route builds on x, as far as float64 lets it."""
    while (form := fit_form(read_series(x, y), degree, sure=True)).statuses[0] and degree:
        degree -= 1
    starts = map(step.py_func, range(1, degree + 1))
    return [Step(*form.designs[0, at + NODE : at + CARRY + 1].tolist()) for at in starts]


def fit_form(data: Data, degree: int, basis: str = "auto", sure: bool = False) -> Form:
    """As `fastpoly.fit` does it, short of the checks that warn."""
    plan = Plan.of(data, degree, read_fit_options(basis, None, NUMBERS), workers=1)
    return fit_batch(data, degree, plan._replace(refined=sure or plan.refined))


def peer_predictions(peer: str, x: Floats, y: Floats, degree: int, x_new: Floats) -> Floats:
    """NaN where the method breaks down."""
    with np.errstate(all="ignore"):
        try:
            return np.polyval(PEERS[peer](x, y, degree), x_new)
        except np.linalg.LinAlgError:
            return np.full(len(x_new), np.nan)


def _normal_equations(x: Floats, y: Floats, degree: int) -> NDArray:
    powers = np.vander(x, degree + 1)
    return np.linalg.solve(powers.T @ powers, powers.T @ y)


def _polyfit(x: Floats, y: Floats, degree: int) -> NDArray:
    powers = np.vander(x, degree + 1)
    if not np.isfinite(powers / np.linalg.norm(powers, axis=0)).all():
        raise np.linalg.LinAlgError  # As polyfit would, but after LAPACK had printed complaints.
    return np.polyfit(x, y, degree, full=True)[0]  # The rank is returned, and not warned of.


PEERS: dict[str, Callable[[Floats, Floats, int], NDArray]] = {
    "normal": _normal_equations,
    "polyfit": _polyfit,
}
