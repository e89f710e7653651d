"""Fits along one dimension of a DataArray. Results are labelled, and lazy on Dask arrays."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastpoly import _cross_validate, _fit
from fastpoly._arrays import Floats
from fastpoly._extras import require
from fastpoly._inputs.columns import Column, KindError, column, library_of
from fastpoly._inputs.coordinate import Coordinate
from fastpoly._inputs.data import ALL, Selection
from fastpoly._inputs.options import Basis, Metric, Rule, choice, integer, read_search
from fastpoly._inputs.series import read_new_x
from fastpoly._limits import MAX_DEGREE
from fastpoly._model.evaluation import cost_of, over_points, values_kernel
from fastpoly._model.fit import Fit
from fastpoly._model.model import Model
from fastpoly._routes import automatic
from fastpoly._routes.choosing import is_leave_one_out, pairs_for
from fastpoly._routes.form import Form
from fastpoly.kernels.form import CARRY, CENTRE, COEFFICIENTS, NODE, SCALE, design_size

if TYPE_CHECKING:
    import xarray as xr
else:
    xr = require("xarray", "xarray")

__all__ = ["cross_validate", "fit", "predict"]

Extra = Literal["pvalue", "cov", "chebyshev", "legendre", "domain"]
Layout = Mapping[str, tuple[Hashable, ...]]  # Each result's dimensions, after those of the batch.

_FIT: Layout = {
    **dict.fromkeys(["coef", "stderr"], ("power",)),
    **dict.fromkeys(["degree", "rss", "dof", "residual_std", "r2", "n_used", "status"], ()),
    "form": ("form_entry",),
}
_EXTRAS: Layout = {
    **dict.fromkeys(["pvalue", "chebyshev", "legendre"], ("power",)),
    "cov": ("power", "other_power"),
    "domain": ("end",),
}

# A series' form is its clock, its centre, and for each term a step and a coefficient. The clock
# is not an attribute, since joining Datasets would silently keep the first one's for all.
_KINDS = ("numbers", "datetimes", "timedeltas")
_TICKS = ("s", "ms", "us", "ns", "ps", "fs", "as", "m", "h", "D", "W")
_CLOCK, _HEADER, _TERM = 3, 4, 4


def fit(
    data: xr.DataArray,
    dim: Hashable,
    degree: int | xr.DataArray | Literal["auto"],
    *,
    weights: xr.DataArray | ArrayLike | None = None,
    sigma: xr.DataArray | ArrayLike | None = None,
    extras: Extra | Sequence[Extra] = (),
    basis: Basis = "auto",
    through: Sequence[tuple[Any, float]] | None = None,
    clip: float | tuple[float | None, float | None] | None = None,
    time_unit: str = "D",
    workers: int | None = None,
) -> xr.Dataset:
    """`fastpoly.fit` for each series along `dim`, whose coordinate is x.

    The Dataset holds `coef` and `stderr` along `power`; `degree`, `rss`, `dof`, `residual_std`,
    `r2`, `n_used` and `status`; the `form` that `predict` reads; and any `extras`.

    >>> import xarray as xr
    >>> data = xr.DataArray([[1, 3, 5], [0, np.nan, 8]], dims=["site", "year"])
    >>> fp.xarray.fit(data, "year", 1).coef.sel(power=1).values
    array([2., 4.])
    """
    along, x = _read_x(data, dim)
    terms = _highest(degree) + 1
    layout = dict(_FIT)
    for name in [extras] if isinstance(extras, str) else extras:
        layout[name] = _EXTRAS[choice(name, "Each of extras", get_args(Extra))]
    if clip is not None:
        layout["kept"] = (along,)
    options: dict[str, Any] = {"degree": degree, "basis": basis, "through": through, "clip": clip}

    def fit_block(y: NDArray, **given: Any) -> list[NDArray]:
        fitted = _fit.fit(x, y, time_unit=time_unit, **(options | given))
        return [_member(fitted, name, dims, terms) for name, dims in layout.items()]

    per_series = {"degree": degree} if isinstance(degree, xr.DataArray) else {}
    result = _map_series(fit_block, layout, data, along, weights, sigma, workers, per_series)
    result["form"].attrs["dim"] = str(dim)
    coordinate = Coordinate.of(Column(x), time_unit)
    if coordinate.kind != "numbers":
        result["coef"].attrs["time_unit"] = time_unit
    if coordinate.kind == "datetimes":
        result["origin"] = coordinate.origin
    return result


def cross_validate(
    data: xr.DataArray,
    dim: Hashable,
    max_degree: int = 19,
    *,
    folds: Any = 5,
    metrics: Metric | Sequence[Metric] = ("rmse",),
    rule: Rule = "min",
    min_degree: int = 0,
    weights: xr.DataArray | ArrayLike | None = None,
    sigma: xr.DataArray | ArrayLike | None = None,
    basis: Basis = "auto",
    workers: int | None = None,
) -> xr.Dataset:
    """`fastpoly.cross_validate` for each series along `dim`, whose coordinate is x.

    The Dataset holds `best_degree`, `status`, `score` along `degree`, `best_degree_by_fold` along
    `fold`, and `train_rmse`, `test_rmse` and so on along both.

    >>> import xarray as xr
    >>> data = xr.DataArray(np.arange(9) ** [[1], [3]], dims=["site", "year"])
    >>> fp.xarray.cross_validate(data, "year").best_degree.values
    array([1, 3])
    """
    along, x = _read_x(data, dim)
    search = read_search(max_degree, metrics, rule, min_degree, basis)
    if not is_leave_one_out(folds):  # Split once, or a random splitter would differ by chunk.
        folds = pairs_for(folds, len(x))
    errors = {f"{side}_{m}": (side, m) for m in search.metrics for side in ("train", "test")}
    members = {
        "best_degree": (),
        "status": (),
        "score": ("degree",),
        "best_degree_by_fold": ("fold",),
    }
    options: dict[str, Any] = search._asdict() | {"folds": folds, "basis": basis}

    def validate_block(y: NDArray, **given: Any) -> list[NDArray]:
        cv = _cross_validate.cross_validate(x, y, **options, **given)
        by_fold = [getattr(cv, side)[metric] for side, metric in errors.values()]
        return [np.asarray(getattr(cv, name)) for name in members] + by_fold

    layout = members | dict.fromkeys(errors, ("fold", "degree"))
    result = _map_series(validate_block, layout, data, along, weights, sigma, workers, {})
    result["best_degree"].attrs["max_degree"] = search.max_degree
    return result


def predict(fitted: xr.Dataset, coord: xr.DataArray | ArrayLike) -> xr.DataArray:
    """The fits at new x. Dimensions that `coord` shares with them give each series its own x.

    >>> import xarray as xr
    >>> fitted = fp.xarray.fit(xr.DataArray([1, 3, 5], dims="year"), "year", 1)
    >>> fp.xarray.predict(fitted, [3, 4]).sel(year=4).item()
    9.0
    """
    form = fitted.get("form") if isinstance(fitted, xr.Dataset) else None
    entries = 0 if form is None else form.sizes.get("form_entry", 0)
    if form is None or entries <= _HEADER or (entries - _HEADER) % _TERM or form.dtype != float:
        raise ValueError(
            "predict needs a Dataset from fastpoly.xarray.fit, with its variable form in float64 "
            "and whole along form_entry."
        )
    if not isinstance(coord, xr.DataArray):
        if np.ndim(coord) > 1:
            raise ValueError("coord has several dimensions. Name them, by passing a DataArray.")
        dim = form.attrs.get("dim", "x")
        coord = xr.Dataset(coords={dim: coord if np.ndim(coord) else np.asarray(coord)})[dim]
    new = [dim for dim in coord.dims if dim not in form.dims]
    result = xr.apply_ufunc(
        _predict_block,
        form,
        coord if coord.chunks else coord.copy(data=_x_of(coord)),
        input_core_dims=[["form_entry"], new],
        output_core_dims=[new],
        kwargs={"new": len(new), "workers": 1 if form.chunks or coord.chunks else None},
        keep_attrs=True,
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"allow_rechunk": True},
    )
    result.name, result.attrs = "prediction", {}
    return result


def _read_x(data: xr.DataArray, dim: Hashable) -> tuple[Hashable, NDArray]:
    """The dimension that the points lie along, and their x."""
    if not isinstance(data, xr.DataArray):
        raise KindError(
            f"data must be a DataArray, not {type(data).__name__}. Pick one variable of a "
            "Dataset, or stack them all with to_dataarray()."
        )
    known = [*data.dims, *(name for name, coord in data.coords.items() if coord.ndim == 1)]
    if dim not in known:
        raise ValueError(
            f"dim must be a dimension or a 1-D coordinate, one of {list(dict.fromkeys(known))}, "
            f"not {dim!r:.60}."
        )
    return data[dim].dims[0], _x_of(data[dim])


def _x_of(coord: xr.DataArray) -> NDArray:
    """Numbers or NumPy's times, with NaN or NaT at the gaps."""
    given, name = coord.to_numpy(), str(coord.name or "coord")
    if given.size and library_of(given.flat[0]) == "cftime":
        raise KindError(
            f"{name} holds cftime dates. Subtract the first of them to get timedeltas, or use "
            'convert_calendar("standard", use_cftime=False).'
        )
    x, gaps = column(given, name, times=True)
    if gaps is None or not gaps.any():
        return x
    return np.where(gaps, x.dtype.type("NaT") if x.dtype.kind in "mM" else np.nan, x)


def _highest(degree: Any) -> int:
    """The highest degree that a series may get, without computing a lazy array."""
    if isinstance(degree, str):
        return automatic.HIGHEST
    if not isinstance(degree, xr.DataArray):
        return integer(degree, 'degree, if not a DataArray or "auto",', 0, MAX_DEGREE)
    if degree.dtype.kind not in "iu":
        raise KindError(
            f"degree must hold integers, not {degree.dtype}. Try fillna(-1).astype(int)."
        )
    highest = degree.attrs.get("max_degree") if degree.chunks else degree.values.max(initial=0)
    if highest is None:
        raise ValueError("Lazy degrees need a bound. Pass degree.assign_attrs(max_degree=...).")
    return integer(highest, "The highest degree", 0, MAX_DEGREE)


def _beside(data: xr.DataArray, along: Hashable, given: Any, name: str) -> xr.DataArray:
    """A value for each point. A bare array runs along the points, or has the shape of the data."""
    if not isinstance(given, xr.DataArray):
        dims = {(): (), (data.sizes[along],): (along,), data.shape: data.dims}.get(np.shape(given))
        if dims is None:
            raise ValueError(
                f"{name} of shape {np.shape(given)} neither runs along {along} nor has the shape "
                f"{data.shape} of the data. Pass a DataArray."
            )
        given = xr.DataArray(given, dims=dims)
    return given if along in given.dims else given.expand_dims({along: data.sizes[along]})


def _map_series(
    block: Callable[..., list[NDArray]],
    layout: Layout,
    data: xr.DataArray,
    along: Hashable,
    weights: Any,
    sigma: Any,
    workers: int | None,
    per_series: Mapping[str, xr.DataArray],
) -> xr.Dataset:
    """Call block(y, **arguments), with the points last, on all the data or on each Dask chunk."""
    per_point = {
        name: _beside(data, along, given, name)
        for name, given in (("weights", weights), ("sigma", sigma))
        if given is not None
    }
    arguments = {**per_point, **per_series}
    for name, given in arguments.items():
        if stray := set(given.dims) - (set(data.dims) - ({along} if name in per_series else set())):
            raise ValueError(f"{name} cannot vary along {stray.pop()}. Select one value there.")
    added = {dim for dims in layout.values() for dim in dims} - {along}
    if taken := (added | set(layout)) & {*data.dims, *data.coords} - {along}:
        raise ValueError(f"The result needs the name {taken.pop()!r}. Rename it in the data.")
    lazy = any(array.chunks for array in (data, *arguments.values()))

    def call(y: NDArray, *arrays: NDArray) -> tuple[NDArray, ...]:
        given = dict(zip(arguments, arrays, strict=True))
        given |= {name: np.broadcast_to(given[name], y.shape[:-1]) for name in per_series}
        for name in per_point:
            if lazy and given[name].ndim > 1 and given[name].size == y.shape[-1]:
                # Only this chunk shares them, so a fault must give a status, not end the batch.
                given[name] = np.broadcast_to(given[name], y.shape).copy()
        return tuple(block(y, **given, workers=1 if lazy else workers))

    sizes: dict[Hashable, int] = {}
    dtypes = None
    if lazy:  # An empty batch checks the options now, and shows the types and sizes of the results.
        empty = np.empty((0, data.sizes[along]), data.dtype)
        samples = call(empty, *[empty] * len(per_point), *[np.empty(0, int)] * len(per_series))
        dtypes = [sample.dtype for sample in samples]
        for dims, sample in zip(layout.values(), samples, strict=True):
            sizes.update(zip(dims, sample.shape[1:], strict=True))
        if len(data.variable.chunksizes.get(along, ())) > 1:  # Whole series, in bounded chunks.
            data = data.chunk(dict.fromkeys(data.dims, "auto") | {along: -1})
    results = xr.apply_ufunc(
        call,
        data,
        *arguments.values(),
        input_core_dims=[[along]] * (1 + len(per_point)) + [[]] * len(per_series),
        output_core_dims=list(layout.values()),
        keep_attrs=True,  # For those of the coordinates.
        dask="parallelized",
        output_dtypes=dtypes,
        dask_gufunc_kwargs={
            "output_sizes": {d: sizes.get(d) for d in added},
            "allow_rechunk": True,
        },
    )
    for result in results:
        result.attrs = {}
    dataset = xr.Dataset(dict(zip(layout, results, strict=True)))
    return dataset.assign_coords({d: np.arange(dataset.sizes[d]) for d in added - {"form_entry"}})


def _member(fitted: Fit, name: str, dims: tuple[Hashable, ...], terms: int) -> NDArray:
    """A member, padded to the terms of the whole batch as `fastpoly.fit` would pad it."""
    model = fitted._model
    missing = terms - model.form.terms
    if missing < 0:
        raise ValueError(f"A degree exceeds its attribute max_degree, {terms - 1}. Raise that.")
    if name == "form":
        return model.shaped(_pack(model, terms))
    values = np.asarray(getattr(fitted, name), np.int8 if name == "status" else None)
    if missing and "power" in dims:
        widths = [(0, 0)] * len(fitted.shape) + [(0, missing)] * len(dims)
        values = np.pad(values, widths, constant_values=np.nan if name == "pvalue" else 0)
        values[np.asarray(fitted.status) != 0] = np.nan
    return values


def _step_places(terms: int) -> NDArray[np.int64]:
    return np.add.outer([design_size(k) for k in range(terms)], [NODE, SCALE, CARRY])


def _pack(model: Model, terms: int) -> Floats:
    """A row for each series that holds all that predicting needs, and no triangular factor."""
    form, coordinate = model.form, model.coordinate
    rows = np.zeros((len(form.statuses), _HEADER + _TERM * terms))
    code = _KINDS.index(coordinate.kind) * len(_TICKS) + _TICKS.index(coordinate.tick)
    rows[:, :_CLOCK] = code, *divmod(coordinate.shift, 2**32)
    rows[:, _CLOCK] = form.solutions[:, CENTRE]
    by_term = rows[:, _HEADER:].reshape(-1, terms, _TERM)[:, : form.terms]
    steps = form.designs[:, _step_places(form.terms)]
    by_term[..., :-1] = steps if form.design_of is None else steps[form.design_of]
    by_term[..., -1] = form.solutions[:, COEFFICIENTS : COEFFICIENTS + form.terms]
    return rows


def _unpack(rows: Floats) -> Model:
    """A model that can only predict, from rows that have one clock."""
    by_term = rows[:, _HEADER:].reshape(len(rows), -1, _TERM)
    count, terms, _ = by_term.shape
    code, high, low = map(int, rows[0, :_CLOCK])
    if not 0 <= code < len(_KINDS) * len(_TICKS) or (rows[0, :_CLOCK] % 1).any():
        raise ValueError("The values of form have been changed. Select fits, but do not mix them.")
    kind, tick = divmod(code, len(_TICKS))
    designs = np.zeros((count, design_size(terms)))
    solutions = np.zeros((count, COEFFICIENTS + terms))
    designs[:, _step_places(terms)] = by_term[..., :-1]
    solutions[:, CENTRE], solutions[:, COEFFICIENTS:] = rows[:, _CLOCK], by_term[..., -1]
    form = Form(terms, designs, solutions, np.full(count, terms - 1), np.zeros(count, np.int8))
    return Model(form, (count,), Coordinate(_KINDS[kind], high * 2**32 + low, _TICKS[tick]))


def _predict_block(form: Floats, x: NDArray, new: int, workers: int | None) -> Floats:
    """The last `new` axes of x are its own, and any before them line up with the batch."""
    batch, own = form.shape[:-1], x.shape[x.ndim - new :]
    rows, shared = form.reshape(-1, form.shape[-1]), x.ndim == new
    x = x.ravel() if shared else np.broadcast_to(x, batch + own).reshape(len(rows), math.prod(own))
    clocks = rows[:, :_CLOCK]
    left = np.isfinite(clocks.sum(1))  # Masking or reindexing leaves NaN.

    def values(series: Selection) -> Floats:
        model = _unpack(rows[series])
        points, _ = read_new_x(x if shared else x[series], model.shape, model.coordinate)
        return over_points(points, values_kernel(model.form), cost_of(model.form), workers)

    if left.any() and (clocks == clocks[0]).all():
        return values(ALL).reshape(batch + own)
    out = np.full((len(rows), math.prod(own)), np.nan)
    while left.any():
        alike = np.flatnonzero((clocks == clocks[left.argmax()]).all(1))
        out[alike], left[alike] = values(alike), False
    return out.reshape(batch + own)
