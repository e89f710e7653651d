"""The seven metrics, and the rules that choose a degree from them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastpoly.reference._precision import Context, Number, Numbers, is_number
from fastpoly.reference._series import Series


@dataclass(frozen=True)
class Metric:
    """A loss: the weighted mean of |error|**power, perhaps rooted, over a divisor."""

    power: int
    rooted: bool = False
    relative: bool = False  # Each error is divided by its y first.
    divisor: Callable[[Context, Series], Number] = lambda ctx, points: 1
    complement: bool = False  # The value reported is 1 - loss.

    def pointwise(self, points: Series, errors: Numbers) -> Numbers:
        errors = errors / points.y if self.relative else errors
        return errors * errors if self.power == 2 else abs(errors)

    def losses(self, ctx: Context, points: Series, errors: Numbers, degrees: int) -> Numbers:
        """The loss of each row of `errors`, padded with NaN to `degrees` entries."""
        losses = np.full(degrees, ctx.nan)
        if not errors.size or (self.relative and not all(points.y)):
            return losses
        if divisor := self.divisor(ctx, points):
            total_weight = ctx.fsum(points.w)
            for degree, row in enumerate(self.pointwise(points, errors)):
                mean = ctx.fdot(points.w, row) / total_weight
                losses[degree] = (ctx.sqrt(mean) if self.rooted else mean) / divisor
        return losses

    def loss_of(self, ctx: Context, points: Series, error: Number) -> Number:
        """The loss from making the same error at every point."""
        return self.losses(ctx, points, np.full((1, len(points)), error), 1)[0]


METRICS = {
    "mse": Metric(2),
    "rmse": Metric(2, rooted=True),
    "nrmse": Metric(2, rooted=True, divisor=lambda ctx, p: ctx.fsub(max(p.y), min(p.y))),
    "nrmse_mean": Metric(2, rooted=True, divisor=lambda ctx, p: abs(p.mean(ctx, p.y))),
    "mae": Metric(1),
    "are": Metric(1, relative=True),
    "r2": Metric(2, divisor=lambda ctx, p: p.variance(ctx), complement=True),
}


@dataclass(frozen=True)
class Scored:
    """The points on one side of a fold, and their errors: a row for each supported degree."""

    points: Series
    errors: Numbers


@dataclass(frozen=True)
class Judge:
    """Chooses degrees for one series by one metric."""

    ctx: Context
    metric: Metric
    min_degree: int
    tolerance: Number  # On the scale of y.

    def choose(self, tests: list[Scored], losses: Numbers, rule: str) -> int:
        """The winning degree, or -1, given the folds that have test points and their losses."""
        if not tests:
            return -1
        ctx, metric = self.ctx, self.metric
        score = losses.sum(axis=0) / len(tests)
        candidates = [int(d) for d in np.flatnonzero(is_number(score)) if d >= self.min_degree]
        if not candidates:
            return -1

        # A loss goes back to the scale of y as the error which, made at every point, would give it.
        unit_loss = ctx.fsum(metric.loss_of(ctx, t.points, ctx.one) for t in tests) / len(tests)

        def as_error(loss: Number) -> Number:
            squared = metric.power == 2 and not metric.rooted
            return ctx.sqrt(loss / unit_loss) if squared else loss / unit_loss

        def lowest_within(loss: Number) -> int:
            limit = as_error(loss) + self.tolerance
            return next(d for d in candidates if as_error(score[d]) <= limit)

        best = lowest_within(min(score[candidates]))
        if rule == "min":
            return best
        if len(tests) > 1:
            margin = self._standard_error(losses[:, best], np.full(len(tests), ctx.one))
            return lowest_within(score[best] + margin)

        points = tests[0].points
        pointwise = metric.pointwise(points, tests[0].errors[best])
        limit = points.mean(ctx, pointwise) + self._standard_error(pointwise, points.w)
        limit = ctx.sqrt(limit) if metric.rooted else limit
        return lowest_within(limit / metric.divisor(ctx, points))

    def _standard_error(self, values: Numbers, weights: Numbers) -> Number:
        """Of a weighted mean. With equal weights it is std(ddof=1) / sqrt(count)."""
        ctx, count = self.ctx, len(values)
        if count == 1:
            return ctx.zero
        shares = (values - ctx.fdot(weights, values) / ctx.fsum(weights)) * weights
        return ctx.sqrt(ctx.fdot(shares, shares) * count / (count - 1)) / ctx.fsum(weights)


def tie_tolerance(ctx: Context, series: Series) -> Number:
    """1e-12 sd(y) + 4 eps max|y|."""
    return series.spread(ctx) / 10**12 + max(abs(series.into(ctx).y), default=0) * 4 * 2.0**-52
