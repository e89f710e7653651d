"""`fastpoly.multivariate.fit`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastpoly._arrays import Floats
from fastpoly._inputs.columns import column
from fastpoly._inputs.faults import report_faults
from fastpoly._inputs.options import integer, read_degrees
from fastpoly._inputs.series import read_names
from fastpoly._status import Status
from fastpoly._text import counted
from fastpoly.multivariate._basis import unit_scales
from fastpoly.multivariate._factor import Factored, factor, warn_if_ill_conditioned
from fastpoly.multivariate._model import Model, Solutions
from fastpoly.multivariate._problem import Block, Problem
from fastpoly.multivariate._result import MultivariateFit
from fastpoly.multivariate._terms import Integers


def fit(
    X: Any, y: ArrayLike, degree: int | ArrayLike, *, weights: ArrayLike | None = None
) -> MultivariateFit:
    """Fit a polynomial in the columns of X, up to a total degree, to one series or a batch.

    X is an (n, p) array, a dataframe or a dict of columns. Text and categorical columns become
    indicators. The last axis of y has length n. `degree` may differ between series.

    >>> X = {"dose": [1, 2, 3, 1, 2, 3], "sex": ["f", "f", "f", "m", "m", "m"]}
    >>> model = fp.multivariate.fit(X, [3, 5, 7, 4, 6, 8], 1)
    >>> model.terms, model.coef.round(12)
    (['1', 'dose', 'sex[m]'], array([1., 2., 1.]))
    """
    return fit_terms(X, y, degree, weights, drop_surplus=False)


def fit_terms(X: Any, y: Any, degree: Any, weights: Any, *, drop_surplus: bool) -> MultivariateFit:
    """With `drop_surplus`, terms for which no point is left are dropped instead of refused."""
    names, y = read_names(None, y, None), column(y, "y")
    if isinstance(degree, str):  # There is no range of degrees that "auto" could always try.
        integer(degree, "degree, which multivariate.cross_validate can choose,", 0)
    wanted = np.asarray(read_degrees(degree, y.values.shape[:-1], 0))
    problem = Problem.of(X, y, weights, int(wanted.max(initial=0)))
    data, terms = problem.data, problem.terms
    out, conditions = Solutions.empty(data.count, terms), np.empty(data.count)
    out.degrees[:] = wanted

    def task(block: Block, workers: int | None) -> None:
        scales, degrees = unit_scales(0.5 * block.high - 0.5 * block.low), out.degrees[block.series]
        found = factor(problem.x, block.roots, block.deviations(scales), terms, workers)
        short = (
            degrees < 0 if drop_surplus else (degrees < 0) | (degrees >= found.supported[:, None])
        )
        if (short := short & (block.statuses == 0)).any():
            if not data.shape:
                raise _too_few_points(int(block.counts[0]), found.supported[0] - 1, degree)
            block.statuses[short] = Status.TOO_FEW_POINTS
        out.put(block.series, _solve(problem, block, scales, degrees, found))
        conditions[block.series] = found.conditions[np.arange(len(degrees))[:, None], degrees]

    problem.each_block(task)
    if (failed := out.statuses != 0).any():
        report_faults(data, out.statuses, 0)
        for array in (out.stable_coef, out.coef, out.stderr, out.rss, out.r2, out.residual_std):
            array[failed] = np.nan
        out.kept[failed], conditions[failed] = False, 1
    warn_if_ill_conditioned(conditions)
    return MultivariateFit(Model(problem.inputs, terms.degree, data.shape, names, out))


def _solve(
    problem: Problem, block: Block, scales: Floats, degrees: Integers, found: Factored
) -> Solutions:
    """A block's solutions, which broadcast to (design, series)."""
    ends = problem.terms.ends[degrees]
    kept = found.kept[:, None] & (np.arange(problem.terms.size) < ends[..., None])
    used = found.projections * kept
    unused = found.projections - used
    rss, explained = found.rss + np.vecdot(unused, unused), np.vecdot(used[..., 1:], used[..., 1:])
    stable = found.solve(used) / scales[..., None]
    stable[..., 0] += block.centres

    monomials = found.basis.monomials(problem.terms, problem.inputs.coordinates)
    errors = np.hypot.accumulate(found.inverse @ monomials, 1)  # Squares could overflow.
    errors = errors[np.arange(len(errors))[:, None], ends - 1]
    dof, root_scales = block.counts[:, None] - kept.sum(2), block.root_scales[:, None]
    noise = np.sqrt(np.where(dof > 0, rss / dof, np.nan)) / scales
    return Solutions(
        nodes=found.basis.nodes[:, None],
        scales=found.basis.scales[:, None],
        stable_coef=stable,
        coef=np.where(kept, stable @ monomials, 0.0),
        stderr=np.where(kept, abs(errors), np.nan) * noise[..., None],
        kept=kept,
        rss=(np.sqrt(rss) / scales / root_scales) ** 2,
        r2=explained / (explained + rss),
        residual_std=noise / root_scales,
        degrees=degrees,
        n_used=block.counts[:, None],
        statuses=block.statuses,
    )


def _too_few_points(points: int, highest: int, degree: int) -> ValueError:
    return ValueError(
        f"With {counted(points, 'point')}, these inputs allow degree {highest} at most, not "
        f"{degree}: the terms would outnumber the points. Lower the degree, use fewer inputs, or "
        "add points."
    )
