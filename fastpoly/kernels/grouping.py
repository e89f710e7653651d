"""Sorting the rows of a long table by group, in linear time."""

from fastpoly.kernels.compiling import Int, Integers, OutIntegers, entry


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
        if codes[i] >= lowest:
            order[next_place[codes[i] - lowest]] = first_row + i
            next_place[codes[i] - lowest] += 1
