"""What `fastpoly fit` prints."""

from typing import Any

import numpy as np

from fastpoly._status import Status
from fastpoly._text import counted, printable
from fastpoly.cli._data import Dataset, listed
from fastpoly.cli._layout import figure, paragraph, table

# Powers cancel, so a curve typed from rounded coefficients can be far off.
_COEFFICIENT_DIGITS = 15
_CHOSEN = "Leave-one-out chose the degree: the lowest within a standard error of the best."


def describe_fit(fit: Any, data: Dataset, is_automatic: bool, formulas: Any) -> list[str]:
    method = _CHOSEN * is_automatic
    if data.has_several_inputs:
        return _describe_several_inputs(fit, data, method)
    remarks = [method, _describe_clipping(fit, data), _describe_time(fit, data)]
    if not fit.shape:
        return [*_describe_one(fit, data, remarks), formulas]
    named = zip(data.series(fit), formulas or [], strict=False)
    lines = (f"{printable(name)}: {formula}" for name, formula in named if formula)
    return [*_describe_batch(fit, data, remarks), "\n".join(lines)]


def _describe_one(fit: Any, data: Dataset, remarks: list[str]) -> list[str]:
    terms = [_term(["x"], [power]) for power in range(fit.degree + 1)]
    return [
        paragraph(*_headline(fit, data.subject), *remarks),
        _coefficients(terms, fit.coef, fit.stderr, pvalue=[figure(p, 3) for p in fit.pvalue]),
    ]


def _describe_batch(fit: Any, data: Dataset, remarks: list[str]) -> list[str]:
    degrees = sorted({*fit.degree[fit.status == 0].tolist()})
    columns = {data.series_heading: data.series(fit)}
    if len(degrees) > 1:
        answer = f"Fits of degrees {degrees[0]} to {degrees[-1]}"
        columns["degree"] = np.where(fit.status, np.nan, fit.degree)
    else:
        answer = f"Degree {degrees[0]} fits" if degrees else "No fits"
    columns |= {"n": fit.n_used, "r2": fit.r2.round(4), "residual std": fit.residual_std}
    if degrees == [1]:
        columns |= {"intercept": fit.coef[:, 0], "slope": fit.coef[:, 1]}
    else:
        remarks = [*remarks, "--out and --json give the coefficients."]
    if fit.status.any():
        reasons = (Status(code).name.lower().replace("_", " ") for code in fit.status)
        columns["status"] = list(reasons)
    headline = f"{answer} of {data.subject}: {counted(len(fit.status), 'series')}."
    return [paragraph(headline, *remarks), table(columns)]


def _describe_several_inputs(fit: Any, data: Dataset, method: str) -> list[str]:
    terms = [_term(fit.features, powers) for powers in fit.powers]
    remarks = [method]
    if fit.dropped:
        remarks.append(f"Left at 0, as repeats of others: {counted(len(fit.dropped), 'term')}.")
    times = (name for name, x in data.x.items() if x.dtype.kind == "M")
    remarks += [f"{name} is in days from its earliest." for name in times]
    blocks = []
    for position, y in zip(np.ndindex(fit.shape), data.roles["y"], strict=True):
        subject = f"{y.title} against {listed(data.roles['x'])}"
        blocks.append(paragraph(*_headline(fit, subject, position), *remarks))
        blocks.append(_coefficients(terms, fit.coef[position], fit.stderr[position]))
    return blocks


def _headline(fit: Any, subject: str, position: tuple[int, ...] = ()) -> list[str]:
    degree, r2, noise, points = (
        np.asarray(value)[position] for value in (fit.degree, fit.r2, fit.residual_std, fit.n_used)
    )
    return [
        f"Degree {degree} fit of {subject}.",
        f"r2 {figure(r2)} and residual std {figure(noise)}, on {counted(points, 'point')}.",
    ]


def _coefficients(terms: list[str], coef: Any, stderr: Any, **more: Any) -> str:
    exact = [figure(value, _COEFFICIENT_DIGITS) for value in coef]
    return table({"term": terms, "coef": exact, "stderr": stderr, **more})


def _term(names: Any, powers: Any) -> str:
    pairs = zip(names, powers, strict=True)
    return " * ".join(name if k == 1 else f"{name}^{k}" for name, k in pairs if k) or "constant"


def _describe_clipping(fit: Any, data: Dataset) -> str:
    if fit.kept is None:
        return ""
    return f"Clipping left out {counted(np.sum(~fit.kept & ~data.gaps), 'point')}."


def _describe_time(fit: Any, data: Dataset) -> str:
    if not fit.time_unit:
        return ""
    is_date = fit.origin.dtype.kind == "M"
    start = f" from {np.datetime_as_string(fit.origin, 'auto')}" if is_date else ""
    return f"x is {listed(data.roles['x'])} in days{start}."
