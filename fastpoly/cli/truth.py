"""The expression of `--truth`, as a function of x."""

import ast
import operator
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from simpleeval import SimpleEval

MAX_LENGTH = 500

_UFUNCS = {
    name: ufunc
    for name, ufunc in vars(np).items()
    if isinstance(ufunc, np.ufunc)
    and ufunc.signature is None
    and {"d->d", "dd->d"} & {*ufunc.types}
}


def _power(base: Any, exponent: Any) -> Any:
    # Python's integers have no ceiling, so 9**9**9 would run for minutes.
    if isinstance(base, int) and abs(base) > 1 and isinstance(exponent, int):
        least_bits = (base.bit_length() - 1) * exponent
        if least_bits > sys.float_info.max_exp:
            raise OverflowError
    return base**exponent


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}


@dataclass(frozen=True)
class Truth:
    """An elementwise function written with x, pi, numbers, arithmetic and NumPy's ufuncs.

    >>> Truth("1 - abs(x)**2")([-2, 0, 0.5])
    array([-3.  ,  1.  ,  0.75])
    """

    expression: str

    def __post_init__(self) -> None:
        if len(self.expression) > MAX_LENGTH:
            raise ValueError(
                f"--truth has {len(self.expression)} characters, and the limit is {MAX_LENGTH}; "
                "pass a Python function to fastpoly.sweep instead"
            )
        self([])  # Report a faulty expression now, rather than from a worker.

    def __call__(self, x: ArrayLike) -> NDArray[np.float64]:
        x = np.asarray(x, dtype=np.float64)
        try:
            return _evaluate(self.expression.strip(), x)
        except SyntaxError:
            cause = "write one expression such as 2*x**3 - sin(pi*x), with * in every product"
        except (OverflowError, ZeroDivisionError):
            cause = "a constant in it divides by zero or is beyond 1e308"
        except (RecursionError, MemoryError):
            cause = "it is nested too deeply; simplify it"
        except (ValueError, TypeError) as error:
            cause = str(error)
        raise ValueError(f"cannot use --truth {self.expression!r}: {cause}")


def _evaluate(expression: str, x: NDArray[np.float64]) -> NDArray[np.float64]:
    tree = ast.parse(expression, mode="eval").body
    _check_arithmetic(tree)
    evaluator = SimpleEval(_OPERATORS, _UFUNCS, names={"x": x, "pi": np.pi})
    with np.errstate(all="ignore"):
        values = evaluator.eval(expression, tree)
    if np.iscomplexobj(values):
        raise ValueError("it takes a root of a negative constant, which is not a real number")
    y = np.full(x.shape, values, dtype=np.float64)
    if not (finite := np.isfinite(y)).all():
        raise ValueError(f"it is not finite at x = {x[~finite][0]:g}; change it or --range")
    return y


def _check_arithmetic(node: ast.expr) -> None:
    """Refuse the rest of what simpleeval allows: text, attributes, indexing, conditions."""
    operands: list[ast.expr]
    match node:
        case ast.Name("x" | "pi") | ast.Constant(int() | float()):
            operands = []
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            operands = [operand]
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            operands = [left, right]
        case ast.Call(ast.Name(name), operands, []) if name in _UFUNCS:
            # A ufunc would write its result into one argument more.
            if len(operands) != _UFUNCS[name].nin:
                raise ValueError(f"{name} takes {_UFUNCS[name].nin} argument(s)")
        case ast.BinOp(op=ast.BitXor()):
            raise ValueError("write a power with **, as in x**2, and not with ^")
        case _:
            raise ValueError(
                f"{ast.unparse(node)} is not allowed; use x, pi, numbers, + - * / // % **, and "
                "NumPy's ufuncs by their bare names, such as sin(x), exp(x), log(x) or sqrt(x)"
            )
    for operand in operands:
        _check_arithmetic(operand)
