"""Sorting the rows of a long table by group, in linear time."""

from fastpoly.kernels.compiling import (
    Int,
    Integers,
    Line,
    OutIntegers,
    OutLine,
    Words,
    entry,
    kernel,
)
from fastpoly.kernels.memory import touch

AHEAD = 48  # Rows by which a fetch from a scattered place runs ahead of its use.


@entry
def find_runs(labels: Integers, starts: OutIntegers) -> Int:
    """Store where each new label starts, and return how many do, or -1 if the labels ever fall."""
    runs = 0
    for i in range(1, len(labels)):
        if labels[i] != labels[i - 1]:
            if labels[i] < labels[i - 1]:
                return -1
            starts[runs] = i
            runs += 1
    return runs


@entry
def count_codes(codes: Integers, lowest: Int, counts: OutIntegers) -> None:
    """Count each code from `lowest` up. Lower ones mark rows that belong to no group."""
    for code in codes:
        if code >= lowest:
            counts[code - lowest] += 1


@entry
def place_rows(
    codes: Integers, lowest: Int, first_row: Int, next_place: OutIntegers, order: OutIntegers
) -> None:
    for i in range(len(codes)):
        if i + AHEAD < len(codes) and codes[i + AHEAD] >= lowest:
            touch(order, next_place[codes[i + AHEAD] - lowest])
        if codes[i] >= lowest:
            order[next_place[codes[i] - lowest]] = first_row + i
            next_place[codes[i] - lowest] += 1


@entry
def gather(values: Line, rows: Integers, out: OutLine) -> None:
    for i in range(len(rows)):
        touch(values, rows[min(i + AHEAD, len(rows) - 1)])
        out[i] = values[rows[i]]


@kernel
def same_words(words: Words, first: Int, second: Int) -> bool:
    difference = 0
    for j in range(words.shape[1]):
        difference |= words[first, j] ^ words[second, j]
    return difference == 0


@entry
def number_words(words: Words, slots: OutIntegers, codes: OutIntegers, firsts: OutIntegers) -> Int:
    """Number distinct rows as they first appear. Return their count, or -1 if the slots are few."""
    count, last_slot = 0, len(slots) - 1
    for i in range(len(words)):
        if i and same_words(words, i, i - 1):
            codes[i] = codes[i - 1]
            continue
        mixed = 0
        for j in range(words.shape[1]):
            mixed = (mixed ^ words[i, j]) * 0x5851F42D4C957F2D
        slot = ((mixed ^ mixed >> 29) * 0x5851F42D4C957F2D >> 30) & last_slot
        while slots[slot] >= 0 and not same_words(words, i, firsts[slots[slot]]):
            slot = (slot + 1) & last_slot
        if slots[slot] < 0:
            if 2 * count > last_slot:
                return -1
            slots[slot], firsts[count], count = count, i, count + 1
        codes[i] = slots[slot]
    return count
