"""Moving Lanes to and from memory: aligned scratch arrays, and loads that stop at the end."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from fastpoly.kernels.compiling import Int, kernel
from fastpoly.kernels.lanes import LANES, VECTOR, Array, broadcast, call_llvm, intrinsic, lanes_type

_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_FLOATS, _VECTORS = ir.DoubleType().as_pointer(), VECTOR.as_pointer()
_CACHE_LINE = 64


def _array_type(dtype: types.Type, ndim: int) -> types.Array:
    # Unaligned only as far as LLVM knows: it would assume 128 bytes for a vector of that size.
    return types.Array(dtype, ndim, "C", aligned=dtype != lanes_type)


def _new_array(context: Any, builder: Any, kind: Any, data: Any, shape: list, owner: Any) -> Any:
    itemsize = _INT64(8 * LANES if kind.dtype == lanes_type else 8)
    strides = [itemsize]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    populate_array(array, builder.bitcast(data, array.data.type), shape, strides, itemsize, owner)
    return array._getvalue()


def _allocation(dtype: types.Type, shape: Any) -> Any:
    kind = _array_type(dtype, len(shape))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lengths = cgutils.unpack_tuple(builder, values[0])
        size = _INT64(8 * LANES if dtype == lanes_type else 8)
        for length in lengths:
            size = builder.mul(size, length)
        owner = context.nrt.meminfo_alloc_aligned(builder, size=size, align=_CACHE_LINE)
        data = context.nrt.meminfo_data(builder, owner)
        return _new_array(context, builder, kind, data, list(lengths), owner)

    return kind(types.UniTuple(types.int64, len(shape))), emit


@intrinsic
def empty_lanes(context: Any, shape: Any) -> Any:
    return _allocation(lanes_type, shape)


@intrinsic
def empty_floats(context: Any, shape: Any) -> Any:
    """As `np.empty`, which takes far longer to compile."""
    return _allocation(types.float64, shape)


@intrinsic
def floats(context: Any, array: Any) -> Any:
    """A contiguous array of Lanes as a flat array of floats that shares its memory."""
    kind = _array_type(types.float64, 1)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        length = builder.mul(source.nitems, _INT64(LANES))
        view = _new_array(context, builder, kind, source.data, [length], source.meminfo)
        if context.enable_nrt:
            context.nrt.incref(builder, kind, view)
        return view

    return (kind(array), emit) if array.layout == "C" else None


def _locate(context: Any, builder: Any, kind: Any, line: Any, start: Any) -> tuple[Any, Any, Any]:
    """The address of line[start], the stride, and how many floats the line has from there on."""
    array = context.make_array(kind)(context, builder, line)
    (length,), (stride,) = (cgutils.unpack_tuple(builder, t) for t in (array.shape, array.strides))
    stride = _INT64(8) if kind.layout == "C" else stride
    data = builder.bitcast(array.data, _BYTE.as_pointer())
    return builder.gep(data, [builder.mul(start, stride)]), stride, builder.sub(length, start)


def _move(builder: Any, first: Any, stride: Any, left: Any, vector: Any, reading: bool) -> Any:
    """Copy a run of a line into a vector or out of it: whole, masked, or a float at a time."""
    result, address = cgutils.alloca_once_value(builder, vector), builder.bitcast(first, _VECTORS)
    dense, whole = (
        builder.icmp_signed("==", stride, _INT64(8)),
        builder.icmp_signed(">=", left, _INT64(LANES)),
    )
    with builder.if_else(builder.and_(dense, whole), likely=True) as (plainly, otherwise):
        with plainly:
            if reading:
                builder.store(builder.load(address, align=1), result)
            else:
                builder.store(vector, address, align=1)
        with otherwise, builder.if_else(dense, likely=True) as (masked, strided):
            with masked:
                numbers = ir.VectorType(_INT64, LANES)(list(range(LANES)))
                exists = builder.icmp_signed("<", numbers, broadcast(builder, left))
                name = f"llvm.masked.{'load' if reading else 'store'}.v{LANES}f64.p0"
                if reading:
                    loaded = call_llvm(builder, name, VECTOR, address, _INT32(1), exists, vector)
                    builder.store(loaded, result)
                else:
                    call_llvm(builder, name, ir.VoidType(), vector, address, _INT32(1), exists)
            with strided:
                spill = cgutils.alloca_once_value(builder, vector)
                with cgutils.for_range(builder, builder.select(whole, _INT64(LANES), left)) as loop:
                    outer = builder.bitcast(
                        builder.gep(first, [builder.mul(loop.index, stride)]), _FLOATS
                    )
                    inner = builder.gep(builder.bitcast(spill, _FLOATS), [loop.index])
                    source, target = (outer, inner) if reading else (inner, outer)
                    builder.store(builder.load(source, align=1), target, align=1)
                builder.store(builder.load(spill), result)
    return builder.load(result)


@intrinsic
def load(context: Any, line: Any, start: Any, fill: Any) -> Any:
    """line[start : start + LANES] of any stride, with `fill` past the end of the line."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _move(builder, *_locate(context, builder, line, *values[:2]), values[2], True)

    return lanes_type(line, types.int64, lanes_type), emit


@intrinsic
def store(context: Any, line: Any, start: Any, vector: Any) -> Any:
    """Write as many lanes to line[start:] as it has room for."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _move(builder, *_locate(context, builder, line, *values[:2]), values[2], False)
        return context.get_dummy_value()

    return types.none(line, types.int64, lanes_type), emit


@intrinsic
def touch(context: Any, line: Any, index: Any) -> Any:
    """Start to fetch line[index], of 8 bytes. A hint, so harmless past the end of the line."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _locate(context, builder, line, *values)[0]
        read, into_second_cache, data = _INT32(0), _INT32(2), _INT32(1)
        call_llvm(
            builder, "llvm.prefetch.p0", ir.VoidType(), address, read, into_second_cache, data
        )
        return context.get_dummy_value()

    return types.none(line, types.int64), emit


@kernel
def prefetch(line: Array, start: Int) -> None:
    """Start to fetch line[start : start + LANES]."""
    touch(line, start)
    touch(line, start + _CACHE_LINE // 8)
