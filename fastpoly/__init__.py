"""Polynomial least squares and degree selection, to twelve digits at compiled speed.

Names load on first use, so that importing the package, or asking the command line for help, does
not wait for Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastpoly._status import FitWarning, Status

if TYPE_CHECKING:
    from fastpoly import folds, multivariate, reference
    from fastpoly._anova import Anova, anova
    from fastpoly._conditioning import Conditioning, conditioning
    from fastpoly._cross_validate import CrossValidation, cross_validate
    from fastpoly._fit import fit
    from fastpoly._load import load
    from fastpoly._model.fit import Fit
    from fastpoly._polyfit import polyfit
    from fastpoly._simulate import Uniform, simulate
    from fastpoly._sweep import Sweep, sweep
    from fastpoly._verify import Verification, verify

__all__ = [
    "Anova",
    "Conditioning",
    "CrossValidation",
    "Fit",
    "FitWarning",
    "Status",
    "Sweep",
    "Uniform",
    "Verification",
    "anova",
    "conditioning",
    "cross_validate",
    "fit",
    "folds",
    "load",
    "multivariate",
    "polyfit",
    "reference",
    "simulate",
    "sweep",
    "verify",
]

_SUBMODULES = ("folds", "multivariate", "reference", "jit", "sklearn", "xarray")
_HOMES = {
    "Anova": "_anova",
    "Conditioning": "_conditioning",
    "CrossValidation": "_cross_validate",
    "Fit": "_model.fit",
    "Sweep": "_sweep",
    "Uniform": "_simulate",
    "Verification": "_verify",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # Seeing this, type checkers would accept any misspelt name.

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"fastpoly.{name}")
        if name not in __all__:
            raise AttributeError(f"module 'fastpoly' has no attribute {name!r}")
        globals()[name] = value = getattr(
            import_module(f"fastpoly.{_HOMES.get(name, f'_{name}')}"), name
        )
        return value
