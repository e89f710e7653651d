"""A fit in words and tables."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from fastpoly._arrays import Floats
from fastpoly._model.bases import digits_kept
from fastpoly._model.model import Model
from fastpoly._status import Status, warn
from fastpoly._text import counted, printable, series_names, table

_ROWS_SHOWN = 20
_MEMBERS = ("degree", "n_used", "r2", "residual_std")


def headline(fit: Any) -> str:
    if fit.shape:
        return _batch_headline(fit)
    if fit.status:
        return f"No fit: {fit.status.name}"
    return (
        f"Degree {fit.degree} fit to {counted(fit.n_used, 'point')}: "
        f"r2 {fit.r2:.6g}, residual_std {fit.residual_std:.6g}"
    )


def _batch_headline(fit: Any) -> str:
    degrees, failed = fit.degree[fit.status == 0], np.count_nonzero(fit.status)
    text = f"{counted(fit.status.size, 'fit')} of shape {fit.shape}"
    if len(degrees):
        low, high = degrees.min(), degrees.max()
        text += f", degree {low}" if low == high else f", degrees {low} to {high}"
    return text + (f", {failed:,} without a result" if failed else "")


def warn_unless_held(model: Model, rival: Callable[[Floats], Floats], what: str) -> None:
    if (digits := digits_kept(model, rival)) < 8:
        warn(
            f"{what} holds this fit to only {counted(int(digits), 'digit')}. Predict by calling "
            "the fit, or with its formula()."
        )


def summary(fit: Any) -> str:
    if not fit.shape and fit.status:
        return headline(fit)
    return "\n".join([headline(fit), *(_series_lines if fit.shape else _term_lines)(fit)])


def _series_lines(fit: Any) -> Iterator[str]:
    count = min(fit.status.size, _ROWS_SHOWN)
    columns = [getattr(fit, name).flat[:count].tolist() for name in _MEMBERS]
    statuses = [Status(code).name for code in fit.status.flat[:count]]
    rows = zip(series_names(fit.groups, count), *columns, statuses, strict=True)
    yield table(["series", *_MEMBERS, "status"], list(rows))
    if fit.status.size > count:
        yield f"... and {fit.status.size - count:,} more: see to_frame()"


def _term_lines(fit: Any) -> Iterator[str]:
    warn_unless_held(fit._model, Polynomial(fit.coef), "coef")
    terms = [{0: "1", 1: "x"}.get(k, f"x^{k}") for k in range(fit.degree + 1)]
    rows = zip(terms, fit.coef, fit.stderr, fit.pvalue, strict=True)
    yield table(["term", "coef", "stderr", "pvalue"], list(rows))
    if fit.time_unit:
        yield f"x is {printable(fit.names.get('x', 'time'))} in {fit.time_unit} from {fit.origin}"


def frame(fit: Any) -> Any:
    import pandas as pd

    count, terms = np.size(fit.status), fit.coef.shape[-1]
    columns = {"series": series_names(fit.groups, count)}
    columns |= {name: np.ravel(getattr(fit, name)) for name in (*_MEMBERS, "rss", "dof", "status")}
    for name in ("coef", "stderr"):
        values = getattr(fit, name).reshape(count, terms)
        columns |= {f"{name}_{k}": values[:, k] for k in range(terms)}
    return pd.DataFrame(columns)
