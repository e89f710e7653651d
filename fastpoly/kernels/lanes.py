"""A number that holds sixteen floats, so that kernels written as scalar code run on vectors.

LLVM splits it into whatever registers the CPU has. Floats mix with it freely, and the functions
here take either, so one kernel can serve both. A product and a sum fuse where the CPU allows.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

LANES = 16

Lanes: TypeAlias = Any
Mask: TypeAlias = Any
Array: TypeAlias = Any  # Of floats or of Lanes.

intrinsic: Callable[[Any], Any] = extending.intrinsic  # Its own type counts the context argument.

VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_SCALARS = (types.Float, types.Integer)


class _LanesType(types.Type):
    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if isinstance(other, _SCALARS) else None


class _MaskType(types.Type):
    pass


lanes_type, _mask_type = _LanesType("Lanes"), _MaskType("Mask")


@register_model(_LanesType)
@register_model(_MaskType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        bits = ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, kind, VECTOR if kind == lanes_type else bits)


def shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    indices = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(first, second, indices)


def broadcast(builder: Any, scalar: Any, width: int = LANES) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, width), None)
    vector = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return shuffle(builder, vector, vector, [0] * width)


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


@lower_cast(types.Float, _LanesType)
@lower_cast(types.Integer, _LanesType)
def _from_scalar(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return broadcast(builder, context.cast(builder, value, source, types.float64))


def _operator(function: Any, operand: Any, result: Any, emit: Callable[..., Any]) -> None:
    def typed(*given: types.Type) -> Any:
        if operand in given and all(t == operand or isinstance(t, _SCALARS) for t in given):
            return result(*[operand] * len(given))
        return None

    def unary(a: types.Type) -> Any:
        return typed(a)

    def binary(a: types.Type, b: types.Type) -> Any:
        return typed(a, b)

    arity = 1 if function in (abs, operator.neg, operator.invert) else 2
    type_callable(function)(lambda context: unary if arity == 1 else binary)
    lower_builtin(function, *[type(operand)] * arity)(
        lambda context, builder, signature, values: emit(builder, *values)
    )


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _comparison(symbol: str) -> Callable[..., Any]:
    compare = ir.IRBuilder.fcmp_unordered if symbol == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, a, b: compare(builder, symbol, a, b)


def _math(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        suffix = f"v{LANES}f64" if kind == VECTOR else "f64"
        return call_llvm(builder, f"llvm.{name}.{suffix}", kind, *values)

    return emit


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _function = getattr(operator, _prefix + _name)
        _operator(_function, lanes_type, lanes_type, _arithmetic(_instruction))
for _name, _symbol in dict(lt="<", le="<=", gt=">", ge=">=", eq="==", ne="!=").items():  # noqa: C408
    _operator(getattr(operator, _name), lanes_type, _mask_type, _comparison(_symbol))
_operator(abs, lanes_type, lanes_type, _math("fabs"))
_operator(operator.neg, lanes_type, lanes_type, ir.IRBuilder.fneg)
_operator(operator.and_, _mask_type, _mask_type, ir.IRBuilder.and_)
_operator(operator.or_, _mask_type, _mask_type, ir.IRBuilder.or_)
_operator(operator.invert, _mask_type, _mask_type, ir.IRBuilder.not_)


def instruction(signature: Any, emit: Callable[..., Any]) -> Any:
    """What an intrinsic returns, for code that needs only the builder and the arguments."""
    return signature, lambda context, builder, signature, values: emit(builder, *values)


def _elementwise(emit: Callable[..., Any], *given: types.Type) -> Any:
    kind = lanes_type if lanes_type in given else types.float64
    return instruction(kind(*[kind] * len(given)), emit)


def _keep_if(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _halve(builder: Any, emit: Callable[..., Any], vector: Any, width: int) -> Any:
    """Combine a vector's halves until it has this many lanes."""
    while (half := vector.type.count // 2) >= width:
        low, high = list(range(half)), list(range(half, 2 * half))
        vector = emit(builder, *(shuffle(builder, vector, vector, o) for o in (low, high)))
    return vector


def _reduction(emit: Callable[..., Any]) -> Any:
    def to_one(builder: Any, vector: Any) -> Any:
        return builder.extract_element(_halve(builder, emit, vector, 1), ir.IntType(32)(0))

    return instruction(types.float64(lanes_type), to_one)


@intrinsic
def splat(context: Any, value: Any) -> Any:
    return instruction(lanes_type(lanes_type), lambda builder, vector: vector)


@intrinsic
def lane_numbers(context: Any) -> Any:
    return instruction(lanes_type(), lambda builder: VECTOR([float(i) for i in range(LANES)]))


@intrinsic
def lane(context: Any, vector: Any, index: Any) -> Any:
    return instruction(types.float64(lanes_type, types.int64), ir.IRBuilder.extract_element)


@intrinsic
def rotated(context: Any, vector: Any) -> Any:
    """The even lanes, then the odd ones: four rounds of pairing with `swapped` meet every lane."""
    order = [*range(0, LANES, 2), *range(1, LANES, 2)]
    return instruction(lanes_type(lanes_type), lambda builder, v: shuffle(builder, v, v, order))


@intrinsic
def swapped(context: Any, vector: Any) -> Any:
    """Each lane's neighbour."""
    order = [i ^ 1 for i in range(LANES)]
    return instruction(lanes_type(lanes_type), lambda builder, v: shuffle(builder, v, v, order))


@intrinsic
def where(context: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    kind = (
        lanes_type if {condition, chosen, otherwise} & {lanes_type, _mask_type} else types.float64
    )
    return instruction(kind(condition, kind, kind), ir.IRBuilder.select)


@intrinsic
def sqrt(context: Any, value: Any) -> Any:
    return _elementwise(_math("sqrt"), value)


@intrinsic
def fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once on every CPU."""
    return _elementwise(_math("fma"), a, b, c)


@intrinsic
def rounded_product(context: Any, a: Any, b: Any) -> Any:
    """a * b, never fused into a following sum."""
    return _elementwise(ir.IRBuilder.fmul, a, b)


@intrinsic
def larger(context: Any, candidate: Any, best: Any) -> Any:
    """The larger of the two, or `best` where the candidate is NaN."""
    return _elementwise(_keep_if(">"), candidate, best)


@intrinsic
def smaller(context: Any, candidate: Any, best: Any) -> Any:
    """The smaller of the two, or `best` where the candidate is NaN."""
    return _elementwise(_keep_if("<"), candidate, best)


@intrinsic
def unit_scale(context: Any, size: Any) -> Any:
    """The power of two that brings a size into [1, 2), as nearly as a normal float can."""

    def emit(builder: Any, value: Any) -> Any:
        spread = (lambda v: broadcast(builder, v)) if value.type == VECTOR else (lambda v: v)
        exponent_bits, one_over = (spread(ir.IntType(64)(e << 52)) for e in (0x7FF, 0x7FE))
        for symbol, bound in ((">", 2.0**-1022), ("<", 2.0**1022)):
            value = _keep_if(symbol)(builder, value, spread(ir.DoubleType()(bound)))
        exponent = builder.and_(builder.bitcast(value, one_over.type), exponent_bits)
        return builder.bitcast(builder.sub(one_over, exponent), value.type)

    return _elementwise(emit, size)


@intrinsic
def total(context: Any, vector: Any) -> Any:
    return _reduction(ir.IRBuilder.fadd)


@intrinsic
def totals(context: Any, first: Any, second: Any) -> Any:
    """Two totals, for the price of little more than one."""
    add, half = ir.IRBuilder.fadd, LANES // 2

    def emit(builder: Any, *vectors: Any) -> Any:
        a, b = (_halve(builder, add, vector, half) for vector in vectors)
        evens = [i + half * side for i in range(0, half, 2) for side in (0, 1)]
        woven = add(builder, *(shuffle(builder, a, b, [i + odd for i in evens]) for odd in (0, 1)))
        pair = _halve(builder, add, woven, 2)
        return cgutils.pack_array(
            builder, [builder.extract_element(pair, ir.IntType(32)(i)) for i in (0, 1)]
        )

    return instruction(types.UniTuple(types.float64, 2)(lanes_type, lanes_type), emit)


@intrinsic
def largest(context: Any, vector: Any) -> Any:
    return _reduction(_keep_if(">"))


@intrinsic
def smallest(context: Any, vector: Any) -> Any:
    return _reduction(_keep_if("<"))


@intrinsic
def any_lane(context: Any, mask: Any) -> Any:
    bits = ir.IntType(LANES)
    return instruction(
        types.boolean(_mask_type),
        lambda builder, m: builder.icmp_unsigned("!=", builder.bitcast(m, bits), bits(0)),
    )
