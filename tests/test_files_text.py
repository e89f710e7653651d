import io
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastpoly._files import read_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "table.csv"

    def read(content, missing=()):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, missing)

    return read


def names(table):
    return [column.name for column in table.columns]


def points(table):
    return [column.numbers().tolist() for column in table.default_columns()]


WITH_HEADER = [
    "x,y\n1,2.5\n2,-4.25\n3,1000",
    "x,y\r\n1,2.5\r\n2,-4.25\r\n3,1e3\r\n",
    "x,y\r1,2.5\r2,-4.25\r3,1000\r",
    '"x","y"\n"1","2.5"\n"2","-4.25"\n"3","1,000"\n',
    "x , y \n1 , 2.5 \n2 ,\t-4.25 \n3 , 1000 \n",
    "x,y,\n1,2.5,\n2,-4.25,\n3,1000,\n,,\n",
    "x;y\n1;2,5\n2;-4,25\n3;1000\n",
    "x;y\n1;2,5\n2;\N{MINUS SIGN}4,25\n3;1.000\n",
    "x;y\n1;2,5\n2;-4,25\n3;1\N{NO-BREAK SPACE}000,0\n",
    'x,y\n1,"2,5"\n2,"-4,25"\n3,1000\n',
    "sep=;\nx;y\n1;2.5\n2;-4.25\n3;1000\n",
    "x\ty\n1\t2,5\n2\t-4,25\n3\t1000\n",
    "x|y\n1|2.5\n2|-4.25\n3|1000\n",
    "  x      y\n---  -----\n  1    2.5 \n  2  -4.25\n  3   1000\n",
    "x y\n1 2,5\n2 -4,25\n3 1000\n",
    "x y\n1,0 2,5\n2,0 -4,25\n3,0 1000,0\n",
    "x\t\ty\n1\t\t2.5\n2.000000\t-4.25\n3\t\t1000\n",
    "The run of 5 May\nx y\n1 2.5\n2 -4.25\n3 1000\n",
    "Site name   x   y\nSite 1      1   2.5\nSite 2      2   -4.25\nOslo        3   1000\n",
    "Title, with a comma\n\nx,y\n1,2.5\n\n  \n,\n2,-4.25\n3,1000\n\n",
    "Exported,2024-01-05\nRows,3\n\nx,y\n(s),[m]\n1,2.5\n2,-4.25\n3,1000\n",
    "Title,,\nname,x,y\n,s,m\na,1,2.5\nb,2,-4.25\nc,3,1000\n",
    "x,y\ns,m\n1,2.5\n2,-4.25\n3,1000\n",
    "x;y\n°C;km/h\n1;2,5\n2;-4,25\n3;1000\n",
    '# a "comment\nx,y\n1,2.5\n#9,9\n2,-4.25\n  # another\n3,1000\n',
    "# x y\n1 2.5\n2 -4.25\n3 1000\n",
    "#x,y\n1,2.5\n2,-4.25\n3,1000\n",
    "x,y\n1,2.5,7\n2,-4.25,8\n3,1000,9\n",
    'note,x,y\n"a;b,\nc",1,2.5\nd;e,2,-4.25\nf;g,3,1000\n',
]
WITHOUT_HEADER = [
    "1,2.5\n2,-4.25\n3,1000\n",
    "1;2,5\n2;-4,25\n3;1000\n",
    "Measurements\n1 2.5\n2 -4.25\n3 1000\n",
    "a,1,2.5\nb,2,-4.25\nc,3,1000\n",
]


@pytest.mark.parametrize("text", WITH_HEADER + WITHOUT_HEADER)
def test_every_spelling_gives_the_same_points(read, text):
    table = read(text)
    assert points(table) == [[1, 2, 3], [2.5, -4.25, 1000]]
    if text in WITH_HEADER:
        assert [column.name for column in table.default_columns()] == ["x", "y"]
    else:
        assert all(name.isdigit() for name in names(table))


@pytest.mark.parametrize(
    "text",
    [
        "      When   level site  sd\n2021-01-05 1000.00    a 1.5\n2021-01-14 1002.09    b 1.5\n",
        "when level   site sd\n2021 1000.00  a 1.5\n2022 1002.09  b 1.5\n",
        "site level  x  y\nnorth 1000.00  1  2\nsouth 1002.09  3  4\n",
    ],
)
def test_aligned_columns_may_be_one_space_apart(read, text):
    table = read(text)
    assert names(table) == text.split()[:4]
    assert table.column("level").numbers().tolist() == [1000, 1002.09]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["T (°C)", "µm", "Größe", "Coût €", "m²"])
def test_encodings(read, encoding, name):
    assert names(read(f"x;{name}\n1;2\n3;4\n".encode(encoding))) == ["x", name]


def test_a_doubtful_header_is_not_taken_in_silence(read):
    with pytest.warns(UserWarning, match="line 2 is taken as the header, and line 1 as a title"):
        assert names(read("length,age\nfurlongs,fortnights\n1,2\n")) == ["furlongs", "fortnights"]


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1 2\n3 4\n")))
    assert points(read_table("-")) == [[1, 3], [2, 4]]


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), (" ", ".")])
@pytest.mark.parametrize("gap", ["NA", '"NA "'])
def test_numbers_are_exact(read, separator, decimal, gap):
    rng = np.random.default_rng(0)
    y = rng.normal(size=2000) * 10.0 ** rng.integers(-300, 300, 2000)
    x = 2**62 + np.arange(2001)
    cells = [*(repr(value).replace(".", decimal) for value in y.tolist()), gap]
    table = read("\n\n".join(f"{a}{separator}{b}" for a, b in zip(x, cells, strict=True)))
    assert_array_equal(table.column(1).numbers(), x, strict=True)
    assert_array_equal(table.column(2).numbers(), [*y, np.nan], strict=True)


def test_integers_beyond_int64_become_floats(read):
    table = read(f"x,y\n1,1\n{2**63},{10**30}\n")
    assert points(table) == [[1, 2.0**63], [1, 1e30]]


def test_missing_markers(read):
    markers = ["", "NA", "NaN", "#N/A", "?", "***", "-99.0", "none"]
    rows = "".join(f"{marker},{row}\n" for row, marker in enumerate([*markers, "5"]))
    table = read(f"y,x\n{rows}", missing=["-99", "none"])
    assert_array_equal(table.column("y").numbers(), [np.nan] * 8 + [5])
    assert_array_equal(table.column("x").numbers(), np.arange(9), strict=True)


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-01", "2024-03-25"),
        ("2024/2/1", "2024/3/25"),
        ("01/02/2024", "25/03/2024"),
        ("2/1/2024", "3/25/2024"),
        ("1.2.2024", "25.3.2024"),
        ("1 Feb 2024", "25 MAR 2024"),
        ('"February 1, 2024"', '"March 25, 2024"'),
        ("2/1/2024 12:00 AM", "3/25/2024 12:00 AM"),
        ("2024-02-01T01:00+01:00", "2024-03-25 00:00:00Z"),
    ],
)
def test_dates(read, dates):
    x, _ = read("day,y\n{},1\n,2\n{},3\n".format(*dates)).default_columns()
    assert_array_equal(x.numbers_or_dates(), np.array(["2024-02-01", "NaT", "2024-03-25"], "M8[D]"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1.5\nNA\n", [1.5, np.nan]),
        ("sep=;\nx\n1,5\n2,5\n", [1.5, 2.5]),
        ("x value\n1\n2\n", [1, 2]),
        ("x\n2024-01-01 12:00\n", np.array(["2024-01-01T12"], "M8[h]")),
    ],
)
def test_one_column(read, text, expected):
    (column,) = read(text).columns
    assert_array_equal(column.numbers_or_dates(), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# c\nx,y\n1,2\n\n3,oops\n5,6\n", "line 5, column 'y': 'oops' is not a number.*--missing"),
        ("x,y\noops,2\n3,4\n5,6\n", "line 2, column 'x'"),
        ("1,oops\n3,4\n5,6\n", "line 1, column '2'"),
        ('x,y,z\n1,2,"a\nb"\n3,#DIV/0!,c\n5,6,d\n', "line 4, column 'y'"),
        ("x,y\n1,2\n3,1_0\n5,6\n", "line 3"),
        ("x\ty\n1\t1,234\n2\t2,345\n", "line 2.*ambiguous.*decimal points"),
        ("x;y\n1;1,5\n2;2.5\n3;3,5\n", "line 3.*decimal mark"),
        ("x\n1,5\n2,5\n", "decimal comma, or two columns"),
        ("x,y\n01/02/2024,1\n03/04/2024,2\n", "line 2.*ambiguous.*2024-01-31"),
        ("x,y\n1/13/24,1\n1/14/24,2\n", "line 2.*four-digit year"),
        ("x,y\n2024-01-01,1\n2024-02-30,2\n", "line 3.*not a date"),
        ("x,y\n2024-01-01,1\nnow,2\n2024-01-02,2\n", "line 3.*not a date"),
        ("x,y\n1,2\n3,4,5\n6,7\n8,9\n", "line 3 has 3 cell"),
        ("x,y\n1,2\n3\n6,7\n8,9\n", "line 3 has 1 cell"),
        ("x,y\n1,2,0\n3,4\n6,7\n8,9\n", "line 2 has 3 cell"),
        ("x y z\n1 2 3\n4   6\n7 8 9\n1 2 3\n", "line 3 has 2 cell"),
        ('x,y\n1,2\n3,"4\n5,6\n', "line 3 opens a quote"),
        ("id,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "line 4.*totals"),
        ("id,x,y\na,1,2\n#b,3,4\nc,4,6\n", "line 3 may be a comment"),
        ("x,y\n1,2\n3,4\x005\n", "line 3 has a NUL"),
        ("x,y\n1,a\n2,b\n", "too few columns.*1 'x', 2 'y'"),
        ("x,y\n", "no row holds numbers"),
        ("# only this\n", "no row holds numbers"),
        (" \n", "empty"),
        (bytes(range(256)), "not text"),
    ],
)
def test_errors_name_the_cause(read, text, message):
    with pytest.raises(ValueError, match=message):
        for column in read(text).default_columns():
            column.numbers_or_dates()


def test_a_fault_far_down_names_its_line(read):
    with pytest.raises(ValueError, match="line 5002, column 'y'"):
        points(read("x,y\n" + "1,2\n" * 5000 + "3,oops\n"))


def test_finding_columns(read):
    table = read("Time,3,a,A,b,b\n1,2,3,4,5,6\n")
    assert [table.column(key).number for key in ["time", "3", 4, "a", "A"]] == [1, 2, 4, 3, 4]
    assert table.default_columns(1, besides=[table.column("Time")]) == [table.column("3")]
    with pytest.raises(ValueError, match=r"no column 'tme'.*1 'Time', 2 '3'"):
        table.column("tme")
    with pytest.raises(ValueError, match="5 'b', 6 'b'; give its number"):
        table.column("b")


def test_labels(read):
    table = read("n,code,town\n10,07,Zu\u0308rich\n2,7,\n2,NA, Z\xfcrich \n")
    assert table.column("n").labels().tolist() == [10, 2, 2]
    assert table.column("code").labels().tolist() == ["07", "7", None]
    assert table.column("town").values_or_labels().tolist() == ["Zürich", None, "Zürich"]


def test_rows_stay_as_written(read):
    rows = read("Title\nid;x\n007;1,50\nNA;?\n\ntrue;1e3\n").rows()
    assert rows.to_dict("list") == {"id": ["007", "NA", "true"], "x": ["1,50", "?", "1e3"]}


@pytest.mark.filterwarnings("ignore:line . is taken as the header")
@settings(max_examples=300)
@given(
    st.sampled_from(WITH_HEADER + WITHOUT_HEADER),
    st.lists(
        st.tuples(
            st.integers(0, 60), st.integers(0, 9), st.text('\n\t\f ,;"#-/.1a\0\xa0', max_size=4)
        ),
        max_size=4,
    ),
)
def test_damaged_text_gives_columns_or_our_own_message(read, text, edits):
    for start, length, insert in edits:
        text = text[:start] + insert + text[start + length :]
    try:
        table = read(text)
        assert len(table.rows()) == len(table)
        for column in table.columns:
            assert len(column.values_or_labels()) == len(column.labels()) == len(table)
    except ValueError as error:
        assert type(error) is ValueError and "; " in str(error)
