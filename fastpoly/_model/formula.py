"""One fit as an expression in another language."""

import re

import numpy as np

from fastpoly._inputs.options import choice
from fastpoly._model.bases import probes
from fastpoly._model.evaluation import at_kernel_x
from fastpoly._model.model import Model
from fastpoly._routes.form import Form
from fastpoly.kernels.fit_sure import fit_plain, record_size
from fastpoly.kernels.form import CARRY, CENTRE, COEFFICIENTS, NODE, SCALE, design_size

_NAMES = {
    "python": r"[^\W\d]\w*",
    "c": r"[A-Za-z_][A-Za-z0-9_]*",
    "excel": r"[^\W\d][\w.]*|\$?[A-Za-z]{1,3}\$?\d+",
}
_LONGEST_IN_EXCEL = 8192


def formula(model: Model, language: str, variable: str) -> str:
    model.require_single("formula")
    pattern = _NAMES[choice(language, "language", tuple(_NAMES))]
    if not isinstance(variable, str) or not re.fullmatch(pattern, variable):
        raise ValueError(
            f"variable must be a plain name in {language}, such as x or A2, not {variable!r:.60}."
        )
    form, unit, offset = _in_newton_form(model), model.coordinate.unit, model.coordinate.offset
    design, solution, degree = (
        form.designs_of(slice(None))[0],
        form.solutions[0],
        int(model.form.degrees[0]),
    )
    x = variable if unit == 1 else f"{variable} * {unit!r}"
    x = f"{x} {_signed(-offset)}" if offset else x
    coefficients = solution[COEFFICIENTS:].tolist()
    coefficients[0] += float(solution[CENTRE])
    text = repr(coefficients[degree])
    for k in range(degree, 0, -1):
        node, scale = design[design_size(k) + np.array([NODE, SCALE])].tolist()
        text = f"{coefficients[k - 1]!r} + ({x} {_signed(-node)}) * {scale!r} * {text if k == degree else f'({text})'}"
    if language != "excel":
        return text
    text = "=" + re.sub(r"(?<=\d)e(?=[+-]\d)", "E", text.replace(" ", ""))
    if len(text) > _LONGEST_IN_EXCEL:
        raise ValueError(
            f"Excel allows {_LONGEST_IN_EXCEL} characters, and this formula has {len(text)}. Lower the degree."
        )
    return text


def _signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value)!r}"


def _in_newton_form(model: Model) -> Form:
    """Only a basis without carries nests, so any other is sampled and fitted again."""
    form, terms = model.form, int(model.form.degrees[0]) + 1
    if not form.designs_of(slice(None))[0, [design_size(k) + CARRY for k in range(1, terms)]].any():
        return form
    x, record = probes(model)[0], np.empty(record_size(terms))
    if fit_plain(x, at_kernel_x(form, x[None])[0], terms, record):
        raise ValueError(
            "This fit's x are too close together to write it as a formula. Lower the degree."
        )
    return Form.of_record(record, terms)
