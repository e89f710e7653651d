"""Moving points between series that lie in rows and a tile that has a series in each lane."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastpoly.kernels.lanes import LANES, broadcast, call_llvm, intrinsic, shuffle

HALF = LANES // 2  # A square of this side fits the registers.
_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_FLOATS, _HALF = ir.DoubleType().as_pointer(), ir.VectorType(ir.DoubleType(), HALF)


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Transpose a square by swapping ever larger off-diagonal blocks."""
    size = len(rows)
    for step in (1 << power for power in range(size.bit_length() - 1)):
        upper = [i if not i & step else size + i - step for i in range(size)]
        lower = [i + step if not i & step else size + i for i in range(size)]
        rows = [
            shuffle(builder, rows[i & ~step], rows[i | step], lower if i & step else upper)
            for i in range(size)
        ]
    return rows


def _runs(context: Any, builder: Any, signature: Any, values: Any) -> list[tuple[Any, Any]]:
    """The address and mask of a half row of each of sixteen series, all of unit stride."""
    table = context.make_array(signature.args[0])(context, builder, values[0])
    (count, width), (stride, _) = (
        cgutils.unpack_tuple(builder, t) for t in (table.shape, table.strides)
    )
    first, start = values[2:4]
    ragged = isinstance(signature.args[1], types.Array)
    if ragged:
        edges = context.make_array(signature.args[1])(context, builder, values[1])
        count = builder.sub(edges.nitems, _INT64(1))

    def edge(index: Any) -> Any:
        index = builder.select(builder.icmp_signed("<", index, count), index, count)
        return builder.load(
            cgutils.get_item_pointer(context, builder, signature.args[1], edges, [index])
        )

    runs = []
    for j in range(LANES):
        series, following = (builder.add(first, _INT64(j + k)) for k in (0, 1))
        if ragged:
            offset, size = (
                builder.mul(edge(series), _INT64(8)),
                builder.sub(edge(following), edge(series)),
            )
        else:
            offset, size = builder.mul(series, stride), width
        left = broadcast(builder, builder.sub(size, start), HALF)
        exists = builder.icmp_signed("<", ir.VectorType(_INT64, HALF)(list(range(HALF))), left)
        row = builder.gep(builder.bitcast(table.data, _BYTE.as_pointer()), [offset])
        address = builder.bitcast(
            builder.gep(builder.bitcast(row, _FLOATS), [start]), _HALF.as_pointer()
        )
        runs.append(
            (
                address,
                builder.select(builder.icmp_signed("<", series, count), exists, exists.type(None)),
            )
        )
    return runs


def _halves(context: Any, builder: Any, kind: Any, tile: Any, row: Any) -> list[list[Any]]:
    """The addresses of the low halves of tile[row : row + HALF], and of the high halves."""
    array = context.make_array(kind)(context, builder, tile)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, builder.add(row, _INT64(HALF - 1)), array.nitems)
    first = builder.bitcast(builder.gep(array.data, [row]), _HALF.as_pointer())
    return [[builder.gep(first, [_INT64(2 * i + half)]) for i in range(HALF)] for half in (0, 1)]


@intrinsic
def load_across(
    context: Any, table: Any, edges: Any, first: Any, start: Any, tile: Any, row: Any
) -> Any:
    """Set tile[row + i] to point start + i of each series from `first` on, for i below HALF.

    The series are the rows of the table, or its one row cut at `edges`. What they lack is NaN.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, fill = f"llvm.masked.load.v{HALF}f64.p0", _HALF([float("nan")] * HALF)
        runs = [
            call_llvm(builder, name, _HALF, address, _INT32(1), exists, fill)
            for address, exists in _runs(context, builder, signature, values)
        ]
        for half, addresses in enumerate(_halves(context, builder, tile, *values[4:])):
            for value, address in zip(
                _transposed(builder, runs[half * HALF :][:HALF]), addresses, strict=True
            ):
                builder.store(value, address, align=8)
        return context.get_dummy_value()

    return types.none(table, edges, types.int64, types.int64, tile, types.int64), emit


@intrinsic
def store_across(
    context: Any, table: Any, edges: Any, first: Any, start: Any, tile: Any, row: Any
) -> Any:
    """The reverse of `load_across`, which writes only where the table has room."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, runs = f"llvm.masked.store.v{HALF}f64.p0", []
        for addresses in _halves(context, builder, tile, *values[4:]):
            runs += _transposed(builder, [builder.load(address, align=8) for address in addresses])
        for run, (address, exists) in zip(
            runs, _runs(context, builder, signature, values), strict=True
        ):
            call_llvm(builder, name, ir.VoidType(), run, address, _INT32(1), exists)
        return context.get_dummy_value()

    return types.none(table, edges, types.int64, types.int64, tile, types.int64), emit
