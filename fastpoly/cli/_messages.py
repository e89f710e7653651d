"""Errors and warnings, in the words of the command line."""

import re

from cyclopts import CycloptsError, MissingArgumentError

# The library's advice names Python's arguments and members.
_SHELL_TERMS = {
    r"^(max|min)_degree\b": r"--\1-degree",
    r"exceed max_degree": "exceed --max-degree",
    r"^(degree|clip|noise|seeds?|variable|through)\b(?=,| must| has| is)": r"--\1",
    r'^degree="auto"': "--degree auto",
    r"use cross_validate with a larger max_degree": "run fastpoly cv with a larger --max-degree",
    r" See \.status\.": "",
    r"Predict by calling the fit, or with its formula\(\)": "Use --formula, or --save and predict",
    r"^test_size must": "The size in --folds holdout:SIZE must",
    r"a smaller test_size": "a smaller holdout",
    r"fastpoly\.folds\.holdout\(0\.2\)": "--folds holdout:0.2",
    r", or \(below, above\) with None for a free side": "",
    r"but x_new is (\w+)\. Pass \w+": r"but the column holds \1. Choose another with --x",
    r"that fit\.save wrote": "that fastpoly fit --save wrote",
    r"^k must": "The number of folds must",
}


def in_shell_terms(message: str) -> str:
    for python, shell in _SHELL_TERMS.items():
        message = re.sub(python, shell, message)
    return message


def explain(error: Exception) -> str:
    if isinstance(error, CycloptsError):
        return _explain_usage(error)
    if isinstance(error, OSError) and error.filename is not None:
        return f"cannot use {str(error.filename)!r}: {error.strerror}; check the path"
    return in_shell_terms(str(error)) or "there is not enough memory; use less data"


def _explain_usage(error: CycloptsError) -> str:
    error.verbose = False
    message = " ".join(str(error).split())
    if isinstance(error, MissingArgumentError) and error.argument:
        if error.argument.field_info.is_positional_only:
            message += " Put it before the options, as some of them take several values."
        elif error.argument.name == "--missing":
            message += " Join a mark that starts with a hyphen, as in --missing=-99,5."
    return f"{message} See {' '.join(['fastpoly', *(error.command_chain or ()), '--help'])}."
