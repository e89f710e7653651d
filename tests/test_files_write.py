import csv
import io
import stat

import numpy as np
import pandas as pd
import pytest

from fastpoly._atomic import replacing
from fastpoly._files import write_table


def written(frame):
    stream = io.StringIO(newline="")
    write_table(frame, stream)
    stream.seek(0)
    return list(csv.reader(stream))


def test_floats_round_trip():
    values = [0.1 + 0.2, -1e-300, 5e-324, 1 / 3]
    assert [float(cell) for (cell,) in written(pd.DataFrame({"y": values}))[1:]] == values


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_text_stays_text(dtype):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "-1+2"]
    harmless = ["-1.5", "-1,5", "+2e-3", "-", "a=b", 'Zürich, "CH"']
    frame = pd.DataFrame({"=name": pd.Series([*formulas, *harmless, "a\r=1"], dtype=dtype)})
    before = frame.copy()
    expected = ["'=name", *(f"'{formula}" for formula in formulas), *harmless, "a\n=1"]
    assert written(frame) == [[cell] for cell in expected]
    pd.testing.assert_frame_equal(frame, before)


def test_control_characters_are_spelt_out():
    assert written(pd.DataFrame({"a\a": ["\x1b[2J\tb"]})) == [["a\\x07"], ["\\x1b[2J\tb"]]


def test_only_a_named_index_is_written():
    frame = pd.DataFrame({"y": [np.nan], "n": [1]}, index=["=a"])
    assert written(frame) == [["y", "n"], ["", "1"]]
    assert written(frame.rename_axis("series")) == [["series", "y", "n"], ["'=a", "", "1"]]


def test_a_file_keeps_its_mode_and_its_links(tmp_path):
    target, link = tmp_path / "out.csv", tmp_path / "link.csv"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_table(pd.DataFrame({"é": [1]}), link)
    assert link.is_symlink() and target.read_bytes() == "é\n1\n".encode()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_new_file_has_ordinary_permissions(tmp_path):
    (tmp_path / "plain").touch()
    with replacing(tmp_path / "new.png") as draft:
        assert draft.suffix == ".png"
    assert (tmp_path / "new.png").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_failure_leaves_the_old_file_alone(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("new")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "old"


def test_errors_name_the_users_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.out\.csv"):
        write_table(pd.DataFrame(), tmp_path / "absent" / "out.csv")
