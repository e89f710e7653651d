"""The options that choose a degree, for `cv` and `sweep`."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import fastpoly as fp
from fastpoly._text import counted
from fastpoly.cli._kinds import WHOLE, Words

DEFAULT_MAX_DEGREE = 19


@Parameter(name="*", group=Group("Choosing the degree", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Search:
    max_degree: Annotated[int | None, WHOLE] = None
    """The highest degree to try. The default is 19, or less for several --x."""

    min_degree: Annotated[int, WHOLE] = 0
    """The lowest degree that may win."""

    metric: Annotated[Words, Parameter(metavar="NAME...")] = ()
    """rmse (the default), mse, nrmse, nrmse_mean, mae, are or r2. Of several, the first decides."""

    rule: Literal["min", "1se"] = "min"
    """Take the best score, or the lowest degree within a standard error of it."""

    folds: Annotated[str | None, Parameter(metavar="KIND")] = None
    """5 shuffled folds (the default), 5x3 to repeat them, loo, holdout:0.45, blocks:5, forward:5
    or train-blocks:5."""

    seed: Annotated[int, WHOLE] = 0
    """Seeds the shuffle of the folds."""

    def arguments(self, default_max_degree: int = DEFAULT_MAX_DEGREE) -> dict[str, Any]:
        """The keywords of `cross_validate` and `sweep`."""
        return {
            "max_degree": default_max_degree if self.max_degree is None else self.max_degree,
            "min_degree": self.min_degree,
            "metrics": self.metric or ("rmse",),
            "rule": self.rule,
            "folds": _read_folds(self.folds or "5", self.seed),
        }

    def describe(self, fold_count: int) -> str:
        kind = (self.folds or "").lower()
        folds = counted(fold_count, "fold") + (f" ({kind})" if ":" in kind else "")
        return "leave-one-out" if kind == "loo" else folds

    def describe_rule(self) -> str:
        simplest = "The rule takes the lowest degree within a standard error of the best score."
        return simplest if self.rule == "1se" else ""


def _read_folds(text: str, seed: int) -> Any:
    kind, _, size = text.lower().replace("_", "-").rpartition(":")
    if not kind and size == "loo":
        return size
    if kind in ("", "kfold") and (match := re.fullmatch(r"(\d+)(?:x(\d+))?", size)):
        scheme = fp.folds.kfold(int(match[1]), seed, int(match[2] or 1))
        # A plain count also serves files with fewer rows than folds.
        return scheme.k if scheme == fp.folds.kfold(scheme.k) else scheme
    if kind == "holdout" and re.fullmatch(r"\d*\.?\d+", size):
        return fp.folds.holdout(float(size) if "." in size else int(size), seed)
    if kind in ("blocks", "forward", "train-blocks") and size.isdecimal():
        return getattr(fp.folds, kind.replace("-", "_"))(int(size))
    raise ValueError(
        f"cannot use --folds {text!r}; write it as one of 5, 5x3, loo, holdout:0.45, blocks:5, "
        "forward:5 or train-blocks:5"
    )
