import csv
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastpoly._files import read_table

DAYS = [datetime(2024, 2, 1), datetime(2024, 2, 2, 12, 30), datetime(2024, 2, 3)]
FRAME = pd.DataFrame(
    {"site": ["a", None, "b"], "day": DAYS, "n": [1, 2, 3], "y": [1.234, np.nan, 1e-7]}
)


@pytest.fixture(scope="module", params=["excel", "parquet"])
def binary(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "excel":
        with pd.ExcelWriter(folder / "table.xlsx") as workbook:
            pd.DataFrame(columns=["Read me first"]).to_excel(workbook, sheet_name="Notes")
            FRAME.to_excel(workbook, sheet_name="Data", index=False, startrow=2)
    else:
        FRAME.set_axis([7, 3, 4]).to_parquet(folder / "table.parquet")
    return next(folder.iterdir())


def test_workbooks_and_parquet(binary):
    table = read_table(binary)
    assert [column.name for column in table.columns] == list(FRAME)
    assert [column.name for column in table.default_columns()] == ["day", "n"]
    assert table.column("site").labels().tolist() == ["a", None, "b"]
    assert_array_equal(table.column("day").numbers_or_dates(), np.array(DAYS, "M8[s]"))
    assert_array_equal(table.column("n").numbers(), FRAME["n"], strict=True)
    assert_array_equal(table.column("y").numbers(), FRAME["y"])
    assert table.rows()["y"].tolist() == ["1.234", "", "1e-07"]
    with pytest.raises(ValueError, match=r"(line 4|row 1), column 'day'.*is a date"):
        table.column("day").numbers()


def test_a_missing_extra_names_its_command(binary, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[(excel|parquet)\]"'):
        read_table(binary)


@given(place=st.floats(0, 1), length=st.integers(0, 200), insert=st.binary(max_size=4))
def test_damaged_files_give_columns_or_our_own_message(binary, place, length, insert):
    data = binary.read_bytes()
    start = int(place * len(data))
    damaged = binary.with_name("damaged")
    damaged.write_bytes(data[:start] + insert + data[start + length :])
    try:
        table = read_table(damaged)
        assert all(len(column.values_or_labels()) == len(table) for column in table.columns)
    except ValueError as error:
        assert type(error) is ValueError and "; " in str(error)


@pytest.mark.parametrize(
    ("name", "skipped", "defaults"),
    [
        ("real/GLB.Ts+dSST.csv", 2, ["Year", "Jan"]),
        ("real/cars.csv", 1, ["speed", "dist"]),
        ("real/co2_mm_mlo.csv", 52, ["year", "month"]),
        ("real/gapminder.tsv", 1, ["year", "lifeExp"]),
        ("real/imports-85.data", 0, ["1", "2"]),
        ("real/its90_type_t.csv", 1, ["temp_C", "emf_mV"]),
        ("islr/Auto.csv", 1, ["mpg", "cylinders"]),
        ("islr/Wage.csv", 1, ["year", "age"]),
    ],
)
def test_public_data_sets(shared, name, skipped, defaults):
    lines = (shared / name).read_text().splitlines()[skipped:]
    rows = list(csv.reader(lines, delimiter="\t" if name.endswith(".tsv") else ","))
    table = read_table(shared / name)
    assert table.rows().to_numpy().tolist() == rows
    assert [column.name for column in table.default_columns()] == defaults
    for column, cells in zip(table.columns, zip(*rows, strict=True), strict=True):
        if column.holds_values:
            expected = [np.nan if cell in ("?", "***") else float(cell) for cell in cells]
            assert_array_equal(column.numbers(), expected)


def test_study_data(studies):
    path = studies / "parabola100.csv"
    columns = [column.numbers() for column in read_table(path).default_columns()]
    assert_array_equal(columns, np.loadtxt(path, delimiter=",", skiprows=1).T)
