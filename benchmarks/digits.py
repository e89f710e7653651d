"""Correct digits of fastpoly and its peers on hard data, written into docs/accuracy.md.

    python benchmarks/digits.py [--nist FOLDER]

FOLDER holds NIST's sets as Norris.csv and so on, with columns x and y, and certified.json with each
set's "degree" and "coefficients". Without it, the page keeps its NIST table.
"""

import argparse
import json
import platform
import re
import warnings
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import fastpoly as fp
from fastpoly._digits import correct_digits

Floats = NDArray[np.float64]

PAGE = Path(__file__).resolve().parents[1] / "docs" / "accuracy.md"
DEGREE = 19
BASES = ("power", "chebyshev", "legendre", "auto")
NIST_SETS = ("Norris", "Pontius", "Filip", *(f"Wampler{k}" for k in range(1, 6)))
PACKAGES = ("fastpoly", "numpy", "scikit-learn")


class Fitted(NamedTuple):
    predict: Callable[[Floats], Floats]
    coef: NDArray  # Of powers, lowest first.


def fit_fastpoly(x: Floats, y: Floats, degree: int) -> Fitted:
    fit = fp.fit(x, y, degree)
    return Fitted(fit, fit.coef)


def fit_polyfit(x: Floats, y: Floats, degree: int) -> Fitted:
    coef = np.polyfit(x, y, degree)
    return Fitted(np.poly1d(coef), coef[::-1])


def fit_chebyshev(x: Floats, y: Floats, degree: int) -> Fitted:
    fit = Chebyshev.fit(x, y, degree)
    return Fitted(fit, fit.convert(kind=Polynomial).coef)


def fit_pipeline(x: Floats, y: Floats, degree: int) -> Fitted:
    pipeline = make_pipeline(PolynomialFeatures(degree, include_bias=False), LinearRegression())
    model = pipeline.fit(x[:, None], y)[-1]
    return Fitted(lambda new: pipeline.predict(new[:, None]), np.r_[model.intercept_, model.coef_])


METHODS = {
    "`fp.fit`": fit_fastpoly,
    "`np.polyfit`": fit_polyfit,
    "`Chebyshev.fit`": fit_chebyshev,
    "scikit-learn": fit_pipeline,
}


def hard_designs() -> dict[str, Floats]:
    rng = np.random.default_rng(0)
    return {
        "even grid on [-1, 1]": np.linspace(-1, 1, 100),
        "uniform on [0, 1]": rng.uniform(size=100),
        "years, 1925 to 2024": np.arange(1925.0, 2025),
        "Unix times, a minute apart": 1.7e9 + 60.0 * np.arange(100),
        "six decades": np.geomspace(1e-3, 1e3, 100),
        "two tight clusters": rng.normal(np.repeat([0, 1], 50), 0.01),
        "lognormal": rng.lognormal(size=100),
        "uniform, and one point at 1e4": np.r_[rng.uniform(size=99), 1e4],
    }


def prediction_digits(x: Floats) -> list[float]:
    """Each method's fewest correct digits, at the x and midway between them."""
    y = np.sin(6 * (x - x.min()) / np.ptp(x)) + np.random.default_rng(1).normal(0, 0.05, len(x))
    ordered = np.sort(x)
    new = np.r_[x, ordered[:-1] + np.diff(ordered) / 2]
    want = fp.reference.fit(x, y, DEGREE)(new)
    fits = (method(x, y, DEGREE) for method in METHODS.values())
    return [correct_digits(fit.predict(new), want, y.std()).min() for fit in fits]


def coefficient_digits(folder: Path, name: str) -> list[float]:
    """Each method's fewest correct digits of a coefficient. NIST certifies 15."""
    certified = json.loads((folder / "certified.json").read_text())[name]
    data = np.genfromtxt(folder / f"{name}.csv", delimiter=",", names=True)
    fits = (method(data["x"], data["y"], int(certified["degree"])) for method in METHODS.values())
    return [min(correct_digits(fit.coef, certified["coefficients"], 0).min(), 15) for fit in fits]


def markdown(header: list[str], rows: dict[str, list[float]], style: str) -> str:
    cells = [
        header,
        ["---", *["--:"] * (len(header) - 1)],
        *([name, *(format(value, style) for value in row)] for name, row in rows.items()),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def digits_table(subject: str, rows: dict[str, list[float]]) -> str:
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    table = markdown([subject, *METHODS], rows, "z.1f")
    return f"{table}\n\nMeasured on {platform.machine()} {platform.system()}, with {versions}."


def conditioning_table() -> str:
    studies = {name: fp.conditioning(x, DEGREE).condition for name, x in hard_designs().items()}
    rows = {name: [study[basis][DEGREE] for basis in BASES] for name, study in studies.items()}
    return markdown(["x", *(f'`"{basis}"`' for basis in BASES)], rows, ".1e")


def write_between_markers(marker: str, text: str) -> None:
    pattern = f"(?<=<!-- {marker} -->\n).*?(?=<!-- /{marker} -->)"
    page, found = re.subn(pattern, f"{text}\n", PAGE.read_text("utf-8"), flags=re.DOTALL)
    if not found:
        raise SystemExit(f"Put the lines <!-- {marker} --> and <!-- /{marker} --> into {PAGE}.")
    PAGE.write_text(page, "utf-8")
    print(text, end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nist", type=Path, metavar="FOLDER")
    nist = parser.parse_args().nist
    if nist and not (nist / "certified.json").is_file():
        parser.error(f"{nist} has no certified.json. See --help for what the folder must hold.")
    warnings.simplefilter("ignore", np.exceptions.RankWarning)
    warnings.simplefilter("ignore", RuntimeWarning)  # The peers' powers overflow.

    write_between_markers("conditioning", conditioning_table())
    rows = {name: prediction_digits(x) for name, x in hard_designs().items()}
    write_between_markers("predictions", digits_table("x", rows))
    if nist:
        rows = {name: coefficient_digits(nist, name) for name in NIST_SETS}
        write_between_markers("nist", digits_table("set", rows))


if __name__ == "__main__":
    main()
