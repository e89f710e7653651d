"""From sums of errors to metrics and the chosen degree, for sixteen series at a time.

Every metric is (error / divisor) ** power, where the error is a root mean square, a mean absolute
or a mean relative error; r2 is one less that. Degrees are compared before y is scaled back.
"""

from typing import NamedTuple

import numpy as np

from fastpoly.kernels.compiling import (
    Flag,
    Int,
    Integers,
    OutBlocks,
    OutTable,
    Statuses,
    allocating,
    kernel,
)
from fastpoly.kernels.form import EPSILON, fill
from fastpoly.kernels.lanes import Array, Lanes, any_lane, larger, smaller, splat, sqrt, where
from fastpoly.kernels.memory import empty_lanes
from fastpoly.kernels.survey import OK, PENDING, TOO_FEW_POINTS, Y_HIGH, Y_LOW, Frame
from fastpoly.kernels.tally import (
    ABSOLUTE,
    FACTS,
    LOSS_SQUARES,
    LOSS_WEIGHTS,
    MEAN,
    OVER_Y,
    POINTS,
    RELATIVE,
    SHRINK,
    SHRUNK_SQUARES,
    SLIP,
    SPREAD,
    SQUARES,
    WEIGHT,
    WEIGHT_SQUARES,
    Y_MAX,
    Y_MIN,
    padded,
)
from fastpoly.kernels.tiles import empty_tile, write_across, write_statuses

METRICS = ("mse", "rmse", "nrmse", "nrmse_mean", "mae", "are", "r2")
MSE, RMSE, NRMSE, NRMSE_MEAN, MAE, ARE, R2 = range(len(METRICS))
TRAIN, TEST = range(2)
STATUS, Y_SCALE, TOLERANCE, NOTES = range(4)


class Request(NamedTuple):
    terms: Int
    basis: Int
    metrics: Integers
    kinds: Int  # How many kinds of sum the metrics and the rule need.
    loss: Int
    described: Flag  # Whether they need facts other than the weight.
    min_degree: Int
    one_standard_error: Flag
    leave_one_out: Flag


class Scores(NamedTuple):
    values: OutBlocks  # (metric and side, series, fold and degree)
    score: OutTable
    winners: OutTable  # Each fold's, then the series' own.
    statuses: Statuses


class Ledger(NamedTuple):
    """What the routes have found for sixteen series."""

    sums: Array  # (fold, side, kind, degree)
    facts: Array  # (fold, side, fact)
    ranks: Array  # (fold, side): how many degrees have errors.
    notes: Array


class Sheets(NamedTuple):
    errors: Array
    losses: Array
    score: Array
    winners: Array


@allocating
def empty_ledger(folds: Int, kinds: Int, terms: Int) -> Ledger:
    return Ledger(
        empty_lanes((folds, 2, kinds, padded(terms))),
        empty_lanes((folds, 2, FACTS)),
        empty_lanes((folds, 2)),
        empty_lanes((NOTES,)),
    )


@allocating
def empty_sheets(folds: Int, terms: Int) -> Sheets:
    size = folds * terms
    return Sheets(empty_tile(size), empty_tile(size), empty_tile(terms), empty_tile(folds + 1))


@kernel
def either(metric: Int, first: Int, second: Int) -> Flag:
    return (metric == first) | (metric == second)


@kernel
def clear(sums: Array) -> None:
    for kind in range(len(sums)):
        fill(sums[kind], 0.0)


@kernel
def take_notes(frame: Frame, found: Array, variance: Lanes, notes: Array) -> None:
    """Errors that differ by less than 1e-12 sd(y) + 4 eps max|y| tie."""
    peak = larger(abs(found[Y_LOW]), abs(found[Y_HIGH])) * frame.scale
    notes[STATUS], notes[Y_SCALE] = frame.status, frame.scale
    notes[TOLERANCE] = 1e-12 * sqrt(variance) + 4 * EPSILON * peak


@kernel
def over_divisor(metric: Int, facts: Array) -> Lanes:
    """NaN where there is no point to score, or the metric would divide by zero."""
    divisor = splat(1.0)
    if metric == NRMSE:
        divisor = facts[Y_MAX] - facts[Y_MIN]
    elif metric == NRMSE_MEAN:
        divisor = abs(facts[MEAN])
    elif metric == ARE:
        divisor = where(facts[OVER_Y] < np.inf, 1.0, 0.0)
    elif metric == R2:
        variance = (facts[SPREAD] - facts[SLIP] * facts[SLIP] / facts[WEIGHT]) / facts[WEIGHT]
        divisor = where(facts[Y_MAX] > facts[Y_MIN], sqrt(variance), 0.0)
    return where((divisor > 0) & (facts[WEIGHT] > 0), 1 / divisor, np.nan)


@kernel
def write_errors(metric: Int, sums: Array, facts: Array, rank: Lanes, errors: Array) -> None:
    """The error over its divisor, at each degree of one side of a fold."""
    factor, over_weight = over_divisor(metric, facts), 1 / facts[WEIGHT]
    for k in range(len(errors)):
        if either(metric, MAE, ARE):
            error = sums[ABSOLUTE if metric == MAE else RELATIVE, k] * over_weight
        else:
            error = sqrt(sums[SQUARES, k] * over_weight)
            if len(sums) > SHRUNK_SQUARES and any_lane(error == np.inf):
                large = sqrt(sums[SHRUNK_SQUARES, k] * over_weight) * (1 / SHRINK)
                error = where(error == np.inf, large, error)
        errors[k] = where(rank > k, smaller(error, np.inf) * factor, np.nan)


@kernel
def loss_of(metric: Int, error: Lanes) -> Lanes:
    return error * error if either(metric, MSE, R2) else error


@kernel
def reported(metric: Int, loss: Lanes, unit: Lanes) -> Lanes:
    if metric == MSE:
        return loss * unit * unit
    if either(metric, RMSE, MAE):
        return loss * unit
    return 1 - loss if metric == R2 else loss


@kernel
def lowest_within(metric: Int, losses: Array, least: Int, limit: Lanes, slack: Lanes) -> Lanes:
    """The lowest degree from `least` up whose loss ties with the limit or beats it, or -1."""
    limit = loss_of(metric, (sqrt(limit) if either(metric, MSE, R2) else limit) + slack)
    degree = splat(-1.0)
    for k in range(len(losses) - 1, least - 1, -1):
        degree = where((losses[k] <= limit) & (losses[k] < np.inf), k, degree)
    return degree


@kernel
def winner(metric: Int, losses: Array, least: Int, slack: Lanes) -> Lanes:
    best = splat(np.inf)
    for k in range(least, len(losses)):
        best = smaller(losses[k], best)
    return lowest_within(metric, losses, least, best, slack)


@kernel
def at_degree(values: Array, degree: Lanes) -> Lanes:
    picked = splat(np.nan)
    for k in range(len(values)):
        picked = where(degree == k, values[k], picked)
    return picked


@kernel
def limit_over_points(metric: Int, sums: Array, facts: Array, best: Lanes) -> Lanes:
    """The loss one standard error above that of the best degree, judged within one fold."""
    kind = ABSOLUTE if metric == MAE else RELATIVE if metric == ARE else SQUARES
    mean, count = at_degree(sums[kind], best) / facts[WEIGHT], facts[POINTS]
    scatter = at_degree(sums[LOSS_SQUARES], best) - 2 * mean * at_degree(sums[LOSS_WEIGHTS], best)
    scatter = larger(scatter + mean * mean * facts[WEIGHT_SQUARES], 0.0)
    limit = mean + where(count > 1, sqrt(scatter * count / (count - 1)), 0.0) / facts[WEIGHT]
    return loss_of(
        metric, (sqrt(limit) if kind == SQUARES else limit) * over_divisor(metric, facts)
    )


@kernel
def choose(request: Request, ledger: Ledger, sheets: Sheets) -> None:
    """Average the losses over the folds that have test points, and pick the winners."""
    metric, terms, least, folds = (
        request.metrics[0],
        request.terms,
        request.min_degree,
        len(ledger.sums),
    )
    score, tolerance = sheets.score[:terms], ledger.notes[TOLERANCE]
    tested = slack = splat(0.0)
    fill(score, 0.0)
    for fold in range(folds):
        facts, losses = ledger.facts[fold, TEST], sheets.losses[fold * terms : (fold + 1) * terms]
        has_points = facts[WEIGHT] > 0
        for k in range(terms):
            score[k] += where(has_points, losses[k], 0.0)
        # What the error would be if each point's were the tolerance.
        tie = tolerance * (
            facts[OVER_Y] / facts[WEIGHT] if metric == ARE else over_divisor(metric, facts)
        )
        sheets.winners[fold] = winner(metric, losses, least, tie)
        slack += where(has_points, loss_of(metric, tie), 0.0)
        tested += where(has_points, 1.0, 0.0)
    share = 1 / tested
    for k in range(terms):
        score[k] *= share
    slack = sqrt(slack * share) if either(metric, MSE, R2) else slack * share
    best = winner(metric, score, least, slack)

    if request.one_standard_error:
        mean, scatter, alone = at_degree(score, best), splat(0.0), splat(0.0)
        for fold in range(folds):
            facts, sums = ledger.facts[fold, TEST], ledger.sums[fold, TEST]
            gap = at_degree(sheets.losses[fold * terms : (fold + 1) * terms], best) - mean
            scatter += where(facts[WEIGHT] > 0, gap * gap, 0.0)
            if len(sums) > LOSS_SQUARES:
                alone = where(
                    facts[WEIGHT] > 0, limit_over_points(metric, sums, facts, best), alone
                )
        limit = where(tested > 1, mean + sqrt(scatter * share / (tested - 1)), alone)
        best = where(
            best < 0, best, lowest_within(metric, score, least, larger(limit, mean), slack)
        )
    sheets.winners[folds] = best


@kernel
def report(request: Request, ledger: Ledger, sheets: Sheets, out: Scores, first: Int) -> None:
    """Write the metrics, scores, winners and statuses of the series from `first` on."""
    terms, folds, status = request.terms, len(ledger.sums), ledger.notes[STATUS]
    unit, peak = 1 / ledger.notes[Y_SCALE], splat(0.0)
    for index in range(2 * len(request.metrics)):
        metric, side = request.metrics[index // 2], index % 2
        for fold in range(folds):
            errors = sheets.errors[fold * terms : (fold + 1) * terms]
            rank = where(status == OK, ledger.ranks[fold, side], 0.0)
            write_errors(metric, ledger.sums[fold, side], ledger.facts[fold, side], rank, errors)
            for k in range(terms):
                loss, peak = loss_of(metric, errors[k]), larger(errors[k], peak)
                if index == TEST:
                    sheets.losses[fold * terms + k] = loss
                errors[k] = reported(metric, loss, unit)
        write_across(sheets.errors, out.values[index], first)
    choose(request, ledger, sheets)
    for k in range(terms):
        sheets.score[k] = reported(request.metrics[0], sheets.score[k], unit)
    status = where((status == OK) & (sheets.winners[folds] < 0), TOO_FEW_POINTS, status)
    if request.kinds <= SHRUNK_SQUARES:  # An error too large to square needs that kind of sum too.
        status = where(peak == np.inf, PENDING, status)
    write_statuses(status, out.statuses, first)
    write_across(sheets.score, out.score, first)
    write_across(sheets.winners, out.winners, first)
