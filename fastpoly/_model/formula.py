"""One fit as an expression in another language."""

import re
from keyword import iskeyword

import numpy as np

from fastpoly._inputs.options import choice
from fastpoly._model.bases import probes, step_places
from fastpoly._model.evaluation import at_kernel_x
from fastpoly._model.model import Model
from fastpoly._routes.form import Form
from fastpoly.kernels.fit_sure import fit_plain, record_size
from fastpoly.kernels.form import CARRY, CENTRE, COEFFICIENTS, NODE, SCALE

_NAMES = {
    "python": r"[^\W\d]\w*",
    "c": r"[A-Za-z_][A-Za-z0-9_]*",
    "excel": r"[^\W\d][\w.]*|\$?[A-Za-z]{1,3}\$?\d+",
}
_LONGEST_IN_EXCEL = 8192


def formula(model: Model, language: str, variable: str) -> str:
    model.require_single("formula")
    pattern = _NAMES[choice(language, "language", tuple(_NAMES))]
    if not isinstance(variable, str) or not re.fullmatch(pattern, variable) or iskeyword(variable):
        raise ValueError(f"variable must be a plain name, such as x or A2, not {variable!r:.60}.")
    unit, offset = model.coordinate.unit, model.coordinate.offset
    x = variable if unit == 1 else f"{variable} * {unit!r}"
    text = _nested(_in_newton_form(model), f"{x} {_signed(-offset)}" if offset else x)
    if language != "excel":
        return text
    text = "=" + re.sub(r"(?<=\d)e(?=[+-]\d)", "E", text).replace(" ", "")
    if len(text) > _LONGEST_IN_EXCEL:
        raise ValueError(
            f"Excel allows {_LONGEST_IN_EXCEL} characters, and this formula has {len(text)}. "
            "Lower the degree."
        )
    return text


def _nested(model: Model, x: str) -> str:
    terms, solution = model.form.terms, model.form.solutions[0]
    nodes, scales = (model.design[step_places(terms, part)].tolist() for part in (NODE, SCALE))
    coefficients = solution[COEFFICIENTS : COEFFICIENTS + terms].tolist()
    coefficients[0] += float(solution[CENTRE])
    if not np.isfinite(coefficients + scales).all():
        raise ValueError("This fit's formula overflows float64. Rescale x or y, and fit again.")
    text = operand = repr(coefficients.pop())
    for coefficient, node, scale in reversed(list(zip(coefficients, nodes, scales, strict=True))):
        text = f"{coefficient!r} + ({x} {_signed(-node)}) * {scale!r} * {operand}"
        operand = f"({text})"
    return text


def _signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value)!r}"


def _in_newton_form(model: Model) -> Model:
    """Only a basis without carries nests, so any other is sampled and fitted again."""
    terms = model.form.terms
    if not model.design[step_places(terms, CARRY)].any():
        return model
    x, record = probes(model), np.empty(record_size(terms))
    if fit_plain(x[0], at_kernel_x(model.form, x)[0], terms, record):
        raise ValueError("This fit's x are too close together for a formula. Lower the degree.")
    return Model(Form.of_record(record, terms))
