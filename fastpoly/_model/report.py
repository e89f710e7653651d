"""A fit in words and tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from fastpoly._model.bases import digits_kept
from fastpoly._model.model import Floats, Model
from fastpoly._status import Status, warn
from fastpoly._text import counted, printable, series_names, table

_ROWS_SHOWN = 20
_MEMBERS = ("degree", "n_used", "r2", "residual_std")


def headline(fit: Any) -> str:
    if not fit.shape:
        if fit.status:
            return f"No fit: {fit.status.name}"
        return f"Degree {fit.degree} fit to {counted(fit.n_used, 'point')}: r2 {fit.r2:.6g}, residual_std {fit.residual_std:.6g}"
    degrees, failed = fit.degree[fit.status == 0], np.count_nonzero(fit.status)
    text = f"{counted(fit.status.size, 'fit')} of shape {fit.shape}"
    if len(degrees):
        low, high = degrees.min(), degrees.max()
        text += f", degree {low}" if low == high else f", degrees {low} to {high}"
    return text + (f", {failed:,} without a result" if failed else "")


def warn_unless_held(model: Model, rival: Callable[[Floats], Floats], what: str) -> None:
    if (digits := digits_kept(model, rival)) < 8:
        warn(
            f"{what} holds this fit to only {digits:.0f} digits. Predict by calling the fit, or with its formula()."
        )


def summary(fit: Any) -> str:
    if fit.shape:
        count = min(fit.status.size, _ROWS_SHOWN)
        columns = [getattr(fit, name).flat[:count].tolist() for name in _MEMBERS]
        statuses = [Status(code).name for code in fit.status.flat[:count]]
        rows = list(zip(series_names(fit.groups, count), *columns, statuses, strict=True))
        more = f"\n... and {fit.status.size - count:,} more: see to_frame()" * (
            fit.status.size > count
        )
        return f"{headline(fit)}\n{table(['series', *_MEMBERS, 'status'], rows)}{more}"
    if fit.status:
        return headline(fit)
    warn_unless_held(fit._model, Polynomial(fit.coef), "coef")
    terms = ["1", "x", *(f"x^{k}" for k in range(2, fit.degree + 1))][: fit.degree + 1]
    rows = list(
        zip(terms, fit.coef.tolist(), fit.stderr.tolist(), fit.pvalue.tolist(), strict=False)
    )
    name = printable(fit.names.get("x", "time"))
    note = f"\nx is {name} in {fit.time_unit} from {fit.origin}" if fit.time_unit else ""
    return f"{headline(fit)}\n{table(['term', 'coef', 'stderr', 'pvalue'], rows)}{note}"


def frame(fit: Any) -> Any:
    import pandas as pd

    count, terms = np.size(fit.status), fit.coef.shape[-1]
    columns = {"series": series_names(fit.groups, count)}
    columns |= {name: np.ravel(getattr(fit, name)) for name in (*_MEMBERS, "rss", "dof", "status")}
    for name in ("coef", "stderr"):
        values = getattr(fit, name).reshape(count, terms)
        columns |= {f"{name}_{k}": values[:, k] for k in range(terms)}
    return pd.DataFrame(columns)
