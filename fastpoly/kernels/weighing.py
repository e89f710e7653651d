"""What a likelihood needs to know about the points of a series."""

import math

from fastpoly.kernels.compiling import OutTable, entry
from fastpoly.kernels.lanes import LANES, lane, larger, splat, sqrt, total
from fastpoly.kernels.memory import empty_lanes, floats
from fastpoly.kernels.survey import PRESENT, SURVEY, Y_HIGH, Y_LOW, survey_series
from fastpoly.kernels.tiles import UNWEIGHTED, Chunk, empty_points, read_one, rows_for


@entry
def weigh_series(chunk: Chunk, out: OutTable) -> None:
    """Each series' count, root of its total weight, sum of log weights, and largest |y|."""
    points, found = empty_points(rows_for(chunk.y.shape[1])), empty_lanes((SURVEY,))
    for series in range(len(out)):
        rows = read_one(chunk, series, 0, points)
        scale = lane(survey_series(points, rows, chunk.weighting, found).root_scale, 0)
        weight, logs = splat(0.0), 0.0
        for i in range(rows):
            weight += (points.root[i] * scale) * (points.root[i] * scale)
        for root in floats(points.root)[: rows * LANES * (chunk.weighting != UNWEIGHTED)]:
            logs += 2 * math.log(root) if root > 0 else 0.0
        out[series, 0], out[series, 1] = lane(found[PRESENT], 0), sqrt(total(weight)) / scale
        out[series, 2], out[series, 3] = (
            logs,
            lane(larger(abs(found[Y_LOW]), abs(found[Y_HIGH])), 0),
        )
