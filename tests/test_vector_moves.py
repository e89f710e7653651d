"""The hand-written vector loads and stores, at every tail length and alignment."""

import ctypes
import mmap
import sys

import numba
import numpy as np
import pytest

from fastpoly.kernels.lanes import LANES
from fastpoly.kernels.memory import floats, load, store
from fastpoly.kernels.tiles import empty_tile, read_across, write_across

NO_EDGES = np.empty(0, np.int64)
LENGTHS = range(2 * LANES + 2)


@numba.njit
def copy_along(source, target, padding):
    for start in range(0, len(source) + LANES, LANES):
        value = load(source, start, -1.0)
        store(target, start, value)
        store(padding, start, value)


@numba.njit
def tile_of(table, edges, first, rows):
    tile = empty_tile(rows)
    read_across(table, edges, first, 0, rows, tile)
    return floats(tile)[: rows * LANES].copy().reshape(rows, LANES)


@numba.njit
def copy_across(source, target):
    tile = empty_tile(source.shape[1])
    for first in range(0, len(source), LANES):
        read_across(source, NO_EDGES, first, 0, source.shape[1], tile)
        write_across(tile, target, first)


@pytest.fixture(scope="module")
def fenced():
    """Floats that end where memory does, so that one step too far would crash."""
    if sys.platform == "win32":
        pytest.skip("needs mprotect")
    size = 4 * mmap.PAGESIZE
    values = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), float, size // 8)
    assert (
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(values.ctypes.data + size), mmap.PAGESIZE, 0)
        == 0
    )
    values[:] = np.arange(len(values))
    return values


@pytest.mark.parametrize("step", [1, 3, -1])
def test_a_line_is_copied_to_its_end_and_no_further(fenced, step):
    for length in LENGTHS:
        for alignment in range(8):
            source = fenced[: len(fenced) - alignment][::-1][: length * abs(step)][::-1][::step]
            memory, padding = np.full(150, 0.5), np.zeros(length + 3)
            target = memory[8 + alignment :][: length * abs(step)][::step]
            copy_along(source, target, padding)
            np.testing.assert_array_equal(target, source)
            np.testing.assert_array_equal(padding, [*source, -1, -1, -1])
            assert np.count_nonzero(memory != 0.5) == length


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_table_is_copied_to_its_edges_and_no_further(fenced, order):
    for count in (1, 2, 7, 8, 9, 15, 16, 17, 33):
        for width in LENGTHS[1:]:
            source = fenced[-count * width :].reshape((count, width), order=order)
            memory = np.full((count + 2, width + 9), 0.5)
            target = memory[1:-1, width % 8 :][:, :width]
            copy_across(source, target)
            np.testing.assert_array_equal(target, source)
            assert np.count_nonzero(memory != 0.5) == source.size


@pytest.mark.parametrize("step", [1, 2])
def test_groups_are_padded_with_nan(fenced, step):
    edges = np.cumsum([0, *LENGTHS])
    row = fenced[::-step][: edges[-1]][::-1]
    for first in range(0, len(LENGTHS), LANES):
        tile = tile_of(row[None], edges, first, max(LENGTHS))
        for lane, length in enumerate(LENGTHS[first : first + LANES]):
            np.testing.assert_array_equal(tile[:length, lane], row[edges[first + lane] :][:length])
            assert np.isnan(tile[length:, lane]).all()
