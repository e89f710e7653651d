import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rich.cells import cell_len

import fastpoly as fp
from fastpoly.cli import main

LINE = "x,y\n0,2\n1,5\n2,8\n3,11\n4,NA\n5,17\n"
SITES = "day;site;level\n2024-01-01;a;1,5\n2024-01-03;a;2,5\n2024-01-01;07;0\n2024-01-05;07;8\n"
PROGRAM = [sys.executable, "-m", "fastpoly"]


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in a folder that holds line.csv, and data.csv if `data` is given."""
    monkeypatch.chdir(tmp_path)
    Path("line.csv").write_text(LINE)

    def run(words, *more, data=None):
        if data is not None:
            Path("data.csv").write_text(data, encoding="utf-8")
        status = main([*words.split(), *map(str, more)])
        out, err = capsys.readouterr()
        lines = err.splitlines(keepends=True)
        return Run(status, out, "".join(line for line in lines if not line.startswith("Compiling")))

    return run


def width(text):
    return max(map(cell_len, text.splitlines()))


def test_cv_gives_the_published_errors_of_auto(run, shared):
    options = "--x horsepower --y mpg --folds loo --metric mse --max-degree 10"
    result = run("cv", shared / "islr/Auto.csv", *options.split(), "--json")
    assert_allclose(result.json["score"][1:4], [24.23151, 19.24821, 19.33498], atol=1e-5)
    assert result.json["best_degree"] == 7
    assert result.err == "Using x = horsepower; y = mpg. 397 rows, 5 dropped as missing.\n"
    text = run("cv", shared / "islr/Auto.csv", *options.split()).out
    assert text.startswith("Degree 7 is best, with test mse 18.833.")


@pytest.mark.parametrize(("lowest", "winner"), [(0, 0), (1, 2)])
def test_cv_on_training_blocks(run, studies, lowest, winner):
    options = f"--folds train-blocks:5 --min-degree {lowest} --metric rmse --metric mae --json"
    result = run("cv", studies / "parabola100.csv", *options.split()).json
    assert result["best_degree"] == winner
    assert result["test"]["mae"][0][2] == pytest.approx(0.1898266742)


@pytest.mark.parametrize(
    ("option", "splitter", "arguments"),
    [
        ("4", "KFold", {"n_splits": 4, "shuffle": True, "random_state": 3}),
        ("4x2", "RepeatedKFold", {"n_splits": 4, "n_repeats": 2, "random_state": 3}),
        ("holdout:0.45", "ShuffleSplit", {"n_splits": 1, "test_size": 0.45, "random_state": 3}),
        ("blocks:3", "KFold", {"n_splits": 3}),
        ("forward:3", "TimeSeriesSplit", {"n_splits": 3}),
    ],
)
def test_folds_are_scikit_learns(run, studies, option, splitter, arguments):
    path = studies / "parabola21.csv"
    x, y = pd.read_csv(path).to_numpy().T
    pairs = getattr(pytest.importorskip("sklearn.model_selection"), splitter)(**arguments).split(x)
    expected = [np.abs(np.polyval(np.polyfit(x[a], y[a], 1), x[b]) - y[b]).mean() for a, b in pairs]
    result = run("cv", path, "--folds", option, "--seed", 3, "--metric", "mae", "--json")
    assert_allclose(np.array(result.json["test"]["mae"], float)[:, 1], expected)


def test_json_has_null_for_what_is_not_finite(run):
    assert run("cv line.csv --json").json["score"][-1] is None


@pytest.mark.parametrize(
    ("data", "options", "coef"),
    [
        (LINE, "", [2, 3]),
        ("1 2\n2 4\n3 7\n", "--degree 1 --through 0 0", [0, 31 / 14]),
        ("2 4\n3 9\n", "--degree 2 --through -1 1 --through -2 4", [0, 0, 1]),
        ("x,y,s\n0,0,1\n1,10,3\n", "--degree 0 --sigma s", [1]),
        ("w,x,y\n9,0,0\n1,1,10\n", "--degree 0 --weights w", [1]),
        (LINE + "6,-99\n7,-9.5\n8,-\n", "--missing -99 -9.5 - --degree 1", [2, 3]),
        ("2024-01-01,1\n2024-01-03,7\n", "--degree 1 --through 2024-01-02 4", [1, 3]),
    ],
)
def test_fit_options(run, data, options, coef):
    assert_allclose(run(f"fit data.csv {options} --json", data=data).json["coef"], coef, atol=1e-12)


def test_clipping_says_what_it_left_out(run):
    rows = "".join(f"{x},{99 if x == 4 else x + 0.1 * (-1) ** x}\n" for x in range(21))
    result = run("fit data.csv --degree 1 --clip 5", data=rows + "21,NA\n")
    assert "on 20 points" in result.out and "left out 1 point." in result.out


def test_the_formula_is_the_last_line(run):
    formula = run("fit line.csv --formula python --variable t").out.splitlines()[-1]
    assert eval(formula, {"t": 10}) == pytest.approx(32)


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LINE.encode())))
    assert run("fit -").out.startswith("Degree 1 fit of y against x.")


@pytest.mark.parametrize(
    ("data", "options", "new", "expected"),
    [
        (LINE, "", "id,X\n1,10\n2,NA\n", {"prediction": [32, np.nan]}),
        (LINE, "", "10\n-1\n", {"prediction": [32, -1]}),
        (LINE, "", "x,prediction\n10,0\n", {"prediction": [0], "prediction_2": [32]}),
        ("a,0,2\nb,1,5\n", "", "7,10\n", {"column 2": [10], "prediction": [32]}),
        (
            SITES,
            "--by site",
            "site,day\n07,3 Jan 2024\nz,3 Jan 2024\n",
            {"prediction": [4, np.nan]},
        ),
        (SITES.replace("07", "7"), "--by site", "site,day\n7,2024-01-03\n", {"prediction": [4]}),
        ("x,a,b\n0,0,1\n1,1,3\n", "--y b a", "x\n2\n", {"prediction_b": [5], "prediction_a": [2]}),
        ("u,v,y\n0,f,1\n1,f,3\n0,9,2\n2,f,5\n", "--x u v", "v,u\n9,2\n", {"prediction": [6]}),
    ],
)
def test_predict_finds_its_columns(run, data, options, new, expected):
    assert run(f"fit data.csv --degree 1 {options} --save model", data=data).status == 0
    table = run("predict model data.csv", data=new).table
    for name, values in expected.items():
        assert_allclose(table[name], values)


def test_predict_keeps_rows_as_written_and_takes_other_names(run):
    run("fit line.csv --save model")
    result = run("predict model data.csv --x t --out out.csv", data="id;t\n007;1,50\n")
    assert result.out == ""
    assert Path("out.csv").read_text() == 'id,t,prediction\n007,"1,50",6.5\n'
    assert run("predict model data.csv --x 2 --json").json == {"prediction": [6.5]}


def test_redirected_output_is_utf8_in_any_locale(run, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", stream)
    run("fit data.csv --by 1 --out -", data="Zürich,0,0\nZürich,1,1\n")
    assert "\nZürich,".encode() in stream.buffer.getvalue()


def test_several_y_keep_their_names_and_order(run):
    table = run("fit data.csv --y b a --out -", data="x,a,b\n0,0,1\n1,1,3\n2,2,5\n").table
    assert table["series"].tolist() == ["b", "a"]
    assert_allclose(table["coef_1"], [2, 1])


def test_several_x_choose_a_total_degree(run):
    rows = "".join(f"{u},{v},{u * v}\n" for u in range(5) for v in range(5))
    assert run("cv data.csv --x 1 2 --json", data=rows).json["best_degree"] == 2
    assert_allclose(run("fit data.csv --x 1 2 --json").json["coef"], np.eye(6)[4], atol=1e-12)


def test_predictions_from_several_x_keep_the_names_of_y(run):
    rows = "u,v,a,b\n" + "".join(f"{u},{v},{u + v},{u - v}\n" for u in range(3) for v in range(3))
    assert run("fit data.csv --x u v --y b a --degree 1 --save m", data=rows).status == 0
    table = run("predict m data.csv").table
    assert_allclose(table[["prediction_a", "prediction_b"]], table[["a", "b"]], atol=1e-12)


def test_sweep_gives_the_counts_of_the_generalisation_study(run):
    study = "--range 0 1 --points 11 --test-points 100 --noise 0.3 --seeds 2e3 --metric mse"
    result = run(f"sweep --truth sin(2*pi*x) {study} --max-degree 10 --json").json
    assert result["degree_counts"] == [0, 0, 0, 967, 229, 496, 179, 89, 27, 12, 1]
    assert result["digits"] >= 12


def test_sweep_answers_first(run):
    text = run("sweep --truth -x**3 --range -2 -1e-1 --noise 0 --seeds 9 --max-degree 4").out
    assert text.startswith("Degree 3 is best for 9 of 9 seeds")
    assert "correct digits" in text and "mean test  median test" in text


def test_a_long_series_is_not_cross_checked_unasked(run):
    assert "No seed was cross-checked" in run("sweep --points 2001 --seeds 2 --max-degree 2").out


def test_sweep_on_a_cluster_has_the_same_bits(run):
    distributed = pytest.importorskip("distributed")
    command = "sweep --seeds 500 --max-degree 3 --verify 0 --json"
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        assert run(command, "--scheduler", cluster.scheduler_address).json == run(command).json


def test_conditioning_agrees_with_numpy_where_that_is_right(run):
    expected = np.linalg.cond(np.vander(np.linspace(-1, 1, 100), 6))
    result = run("conditioning --max-degree 5 --json").json
    assert result["condition"]["power"][5] == pytest.approx(expected)
    assert run("conditioning line.csv --y y").out.startswith("At degree 4,")


@pytest.mark.parametrize(
    "command",
    [
        "cv real/gapminder.tsv --by country --metric rmse mse nrmse nrmse_mean mae are r2",
        "fit real/gapminder.tsv --by country --y pop --degree 1",
        "fit real/GLB.Ts+dSST.csv --y J-D DJF",
        "fit real/its90_type_t.csv",
        "cv real/imports-85.data --x 22 --y 26",
        "fit islr/Wage.csv --x age education --y wage --degree 2",
        "conditioning real/cars.csv",
    ],
)
def test_real_files_fit_the_terminal(run, shared, command):
    name, file, *options = command.split()
    result = run(name, shared / file, *options)
    assert result.status == 0 and width(result.out) <= 80 and "…" not in result.out


def test_a_warning_is_one_plain_line(run, shared):
    result = run("fit", shared / "real/co2_mm_mlo.csv", "--x", 3, "--y", "average", "--degree", 8)
    _, warning = result.err.splitlines()
    assert warning.startswith("Warning: coef holds") and "--formula" in warning


def test_labels_stay_text(run):
    labels = ["[red]a[/]", "\x1b[2Jb", ":smile:", "=1+1", "$x_$", "東京" * 50]
    rows = "".join(f"{label},{x},{x}\n" for label in labels for x in range(3))
    result = run("fit data.csv --by 1 --out out.csv --save m", data=f"\x1b[1mname,x,y\n{rows}")
    assert "[red]a[/]" in result.out and ":smile:" in result.out and width(result.out) <= 80
    written = Path("out.csv").read_text(encoding="utf-8")
    assert "\x1b" not in result.out + result.err + written + run("predict m data.csv").out
    assert "\n'=1+1," in written


@pytest.mark.parametrize(
    "command",
    [
        "cv line.csv",
        "fit line.csv --y x y --x 1",
        "sweep --seeds 9 --max-degree 2",
        "conditioning --max-degree 2",
    ],
)
def test_tables_and_pictures(run, command):
    assert run(f"{command} --out table.csv --plot picture.png").status == 0
    assert "degree" in pd.read_csv("table.csv")
    assert Path("picture.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("frobnicate", "Unknown command"),
        ("cv --x x line.csv", "before the options"),
        ("cv line.csv --fold 3", "--folds"),
        ("cv line.csv --max-degree 2.5", "not a whole number"),
        ("cv line.csv --max-degree 999", "--max-degree must"),
        ("cv line.csv --folds many", "train-blocks:5"),
        ("cv line.csv --folds 1", "--folds holdout"),
        ("cv line.csv --metric best", "nrmse_mean"),
        ("cv line.csv --y z", "1 'x', 2 'y'"),
        ("cv absent.csv", "absent.csv"),
        ("fit line.csv --weights x --sigma x", "not both"),
        ("fit line.csv --by x --y x y", "one --x and one --y"),
        ("fit line.csv --degree 9", "degree 4 at most"),
        ("fit line.csv --degree -1", "whole number"),
        ("fit line.csv --through a 1", "must be a number"),
        ("fit line.csv --x x y --clip 3", "one --x"),
        ("fit data.csv --weights w", "line 3, column 'w' is negative"),
        ("cv data.csv --by empty", "every row has a gap"),
        ("predict line.csv line.csv", "not a fastpoly model"),
        ("sweep --truth x.real", "not allowed"),
        ("sweep --range 1 -1", "lower first"),
        ("sweep --test-points 5 --folds 3", "leave one of them out"),
        ("conditioning --x a", "give a file"),
        # The input is absent, so these are refused before it is read.
        ("fit absent.csv --out none/out.csv", "folder does not exist"),
        ("fit absent.csv --out out.xlsx", "writes CSV"),
        ("fit absent.csv --out absent.csv", "also an input"),
        ("fit absent.csv --out a --save a", "also written by --out"),
        ("fit absent.csv --save .", "is a folder"),
        ("fit absent.csv --plot picture", ".png"),
        ("fit absent.csv --out - --json", "both print"),
    ],
)
def test_bad_input_gets_one_message(run, command, message):
    status, out, err = run(command, data="x,y,w,empty\n0,0,1,\n1,1,-1,\n2,2,1,\n")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


def test_a_missing_extra_names_its_command(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = run("fit line.csv --plot fit.png")
    assert result.status == 2 and "pip install" in result.err


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (OSError("full"), 2)])
def test_a_failed_run_replaces_no_file(run, monkeypatch, error, status):
    def fail(*_):
        raise error

    monkeypatch.setattr(fp.Fit, "save", fail)
    Path("out.csv").write_text("old")
    assert run("fit line.csv --out out.csv --save model").status == status
    assert sorted(os.listdir()) == ["line.csv", "out.csv"] and Path("out.csv").read_text() == "old"


def test_help_has_examples_and_loads_nothing_heavy():
    script = """if True:
        import sys
        from fastpoly.cli import main
        for command in ([], ["cv"], ["fit"], ["predict"], ["sweep"], ["conditioning"]):
            main([*command, "--help"])
        assert not {"numba", "pandas", "scipy", "matplotlib"} & sys.modules.keys()
    """
    assert subprocess.check_output([sys.executable, "-c", script]).count(b"Examples") == 6


def test_a_closed_pipe_is_quiet(run):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "fit", "line.csv"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 141 and b"Error" not in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_a_first_run_says_that_it_compiles_and_stops_quietly(tmp_path):
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen([*PROGRAM, "sweep"], env=empty_cache, stderr=subprocess.PIPE) as process:
        assert process.stderr.readline().startswith(b"Compiling")
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)
