"""`fastpoly.multivariate.cross_validate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastpoly._cross_validate import CrossValidation, assemble
from fastpoly._inputs.faults import report_faults
from fastpoly._inputs.options import Metric, Rule, read_search
from fastpoly._inputs.series import read_names
from fastpoly._routes.choosing import is_leave_one_out, make_request, no_winner, pairs_for
from fastpoly._routes.scores import empty_scores
from fastpoly.multivariate._factor import warn_if_ill_conditioned
from fastpoly.multivariate._problem import Block, Problem
from fastpoly.multivariate._validating import validate_block


def cross_validate(
    X: Any,
    y: ArrayLike,
    max_degree: int,
    *,
    folds: Any = 5,
    metrics: Metric | Sequence[Metric] = ("rmse",),
    rule: Rule = "min",
    min_degree: int = 0,
    weights: ArrayLike | None = None,
) -> CrossValidation:
    """Score every total degree up to `max_degree` on every fold, and choose one for each series.

    The options and the result are those of `fastpoly.cross_validate`. A degree whose terms
    outnumber a fold's training points is NaN.

    >>> X = np.random.default_rng(0).normal(size=(40, 2))
    >>> fp.multivariate.cross_validate(X, X[:, 0] * X[:, 1] ** 2, 5).best_degree
    3
    """
    search = read_search(max_degree, metrics, rule, min_degree, "auto")
    problem = Problem.of(X, y, weights, search.max_degree)
    data = problem.data
    pairs = pairs_for(folds, data.n)
    request = make_request(search, len(pairs), is_leave_one_out(folds))
    scores, conditions = empty_scores(data.count, len(pairs), request), np.ones(data.count)

    def task(block: Block, workers: int | None) -> None:
        by_degree = validate_block(problem, block, pairs, request, scores, workers)
        best = scores.winners[block.series, -1].astype(np.int64)
        conditions[block.series] = np.where(best < 0, 1, np.take_along_axis(by_degree, best, 1))

    problem.each_block(task)
    report_faults(data, scores.statuses, 0, otherwise=no_winner(search))
    warn_if_ill_conditioned(conditions)
    return assemble(scores, request, data, {data.n: pairs}, read_names(None, y, None))
