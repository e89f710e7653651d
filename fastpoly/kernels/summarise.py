"""Means and sums of squared deviations over the seeds of a sweep."""

import numpy as np

from fastpoly.kernels.compiling import Float, Int, Line, OutBlocks, OutTable, Table, entry, kernel
from fastpoly.kernels.factor import NEGLIGIBLE, choose_basis, orthogonalise, weigh
from fastpoly.kernels.fit_sure import workspace
from fastpoly.kernels.form import fill, forward_substitute, over_pivot, tabulate
from fastpoly.kernels.lanes import LANES, Lanes, splat, total
from fastpoly.kernels.memory import empty_floats, empty_lanes, floats, load, store
from fastpoly.kernels.survey import deviation, survey_series
from fastpoly.kernels.tiles import Chunk, read_one, rows_for


@entry
def summarise_columns(table: Table, out: OutTable) -> None:
    """Welford's update, which reads the table once and in order."""
    rows = rows_for(table.shape[1])
    means, squares = empty_lanes((rows,)), empty_lanes((rows,))
    fill(means, 0.0)
    fill(squares, 0.0)
    for series in range(len(table)):
        share = 1 / (series + 1)
        for i in range(rows):
            means[i], squares[i] = _update(
                means[i], squares[i], load(table[series], i * LANES, 0.0), share
            )
    for i in range(rows):
        store(out[0], i * LANES, means[i])
        store(out[1], i * LANES, squares[i])


@kernel
def _update(mean: Lanes, squares: Lanes, value: Lanes, share: Float) -> tuple[Lanes, Lanes]:
    gap = value - mean
    return mean + gap * share, squares + gap * gap * (1 - share)


@entry
def summarise_predictions(chunk: Chunk, test_x: Line, basis: Int, out: OutBlocks) -> None:
    """Set out to (mean, squared deviations) of every degree's prediction at each test point."""
    terms, tests = out.shape[1], rows_for(len(test_x))
    work, q = workspace(chunk.y.shape[1], terms), empty_lanes((tests, terms))
    points, columns, design = work.points, work.columns, work.design
    sums, c, rank = empty_lanes((2, terms, tests)), empty_floats((terms,)), 0
    fill(floats(sums), 0.0)
    for series in range(len(chunk.y)):
        rows = read_one(chunk, series, 0, points)
        frame = survey_series(points, rows, chunk.weighting, work.found)
        if series == 0 or len(chunk.x) > 1:
            weigh(points, rows, frame, columns)
            rank = choose_basis(basis, points.x, columns, rows, terms, test_x[:0], design)
            orthogonalise(columns, rows, rank, NEGLIGIBLE, design)
            for i in range(tests):
                tabulate(design, rank, load(test_x, i * LANES, test_x[0]), splat(1.0), q[i])
            forward_substitute(design, rank, q, tests)
        residuals = columns[terms]
        for i in range(rows):
            residuals[i] = points.root[i] * deviation(frame, points.y[i])
        for k in range(rank):
            products, inverse = splat(0.0), over_pivot(design, k)
            for i in range(rows):
                products += columns[k, i] * residuals[i]
            c[k] = total(products) * inverse
            for i in range(rows):
                residuals[i] -= c[k] * inverse * columns[k, i]
        share, unit = 1 / (series + 1), 1 / frame.scale
        for i in range(tests):
            value = splat(0.0)
            for k in range(terms):
                value = value + c[k] * q[i, k] if k < rank else splat(np.nan)
                sums[0, k, i], sums[1, k, i] = _update(
                    sums[0, k, i], sums[1, k, i], frame.centre + value * unit, share
                )
    for kind in range(2):
        for k in range(terms):
            for i in range(tests):
                store(out[kind, k], i * LANES, sums[kind, k, i])
