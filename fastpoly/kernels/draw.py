"""NumPy's own random stream, seeded inside the kernel.

`default_rng(seed)` hashes the seed with O'Neill's seed_seq_fe and starts a PCG64 from the result.
Doing that here, and writing the state into one generator, is 25 times as fast.
"""

from typing import Any

from llvmlite import ir
from numba import types

from fastpoly.kernels.compiling import (
    Generator,
    Int,
    Integers,
    Line,
    OutIntegers,
    OutTable,
    OutWords,
    Table,
    kernel,
    scalar_entry,
)
from fastpoly.kernels.lanes import Array, instruction, intrinsic

_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_WORD = 0xFFFFFFFF


@intrinsic
def _start(context: Any, halves: Any) -> Any:
    """PCG64's state and increment, low half first, from its seed's eight 32-bit words."""
    wide, half = ir.IntType(128), ir.IntType(64)

    def emit(builder: Any, words: Any) -> Any:
        def number(*order: int) -> Any:
            value = wide(0)
            for index in order:
                word = builder.zext(builder.extract_value(words, index), wide)
                value = builder.or_(builder.shl(value, wide(32)), word)
            return value

        increment = builder.or_(builder.shl(number(5, 4, 7, 6), wide(1)), wide(1))
        state = builder.mul(builder.add(increment, number(1, 0, 3, 2)), wide(_MULTIPLIER))
        result = ir.ArrayType(half, 4)(None)
        for index, value in enumerate([builder.add(state, increment)] * 2 + [increment] * 2):
            part = builder.trunc(builder.lshr(value, wide(64 * (index % 2))), half)
            result = builder.insert_value(result, part, index)
        return result

    return instruction(types.UniTuple(types.uint64, 4)(types.UniTuple(types.int64, 8)), emit)


@kernel
def _scramble(value: Int, key: Int, multiplier: Int) -> tuple[Int, Int]:
    next_key = key * multiplier & _WORD
    value = (value ^ key) * next_key & _WORD
    return value ^ value >> 16, next_key


@kernel
def _hash(low: Int, high: Int, w: Array) -> None:
    """Fill w[4:12] from a seed's two halves, using w[:4] as the pool."""
    key = 0x43B0D7E5
    for i in range(4):
        w[i], key = _scramble((low, high)[i // 2] >> 32 * (i % 2) & _WORD, key, 0x931E8875)
    for source in range(4):
        for target in range(4):
            if source != target:
                value, key = _scramble(w[source], key, 0x931E8875)
                mixed = (0xCA01F9DD * w[target] - 0x4973F715 * value) & _WORD
                w[target] = mixed ^ mixed >> 16
    key = 0x8B51F9DD
    for i in range(8):
        w[4 + i], key = _scramble(w[i % 4], key, 0x58F38DED)


@scalar_entry
def draw(
    generator: Generator,
    state: OutWords,
    places: Integers,
    lows: Integers,
    highs: Integers,
    parts: Table,
    noise: Line,
    truth: Line,
    w: OutIntegers,
    x: OutTable,
    y: OutTable,
) -> None:
    """Draw a row of x and y for each seed. `state[places]` is the generator's own memory.

    Each part is (start, stop, low, width) of some points, whose x is uniform unless width is NaN.
    """
    for row in range(len(y)):
        _hash(lows[row], highs[row], w)
        start = _start((w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]))
        for i in range(4):
            state[places[i]] = start[i]
        for part in range(len(parts)):
            first, stop, low, width = (
                int(parts[part, 0]),
                int(parts[part, 1]),
                parts[part, 2],
                parts[part, 3],
            )
            if width == width:
                for i in range(first, stop):
                    x[row, i] = low + width * generator.random()
            for i in range(first, stop):
                y[row, i] = truth[i] + (0.0 + noise[i] * generator.standard_normal())
