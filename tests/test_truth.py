import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastpoly.cli.truth import MAX_LENGTH, Truth

X = np.random.default_rng(0).uniform(0.1, 2, (3, 200))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-x**2", -(X**2)),
        (" x**3 - 2*x + 1/3 ", X**3 - 2 * X + 1 / 3),
        ("x**-1 + x**0.5 + 2**x", X**-1 + X**0.5 + 2**X),
        ("sin(2*pi*x) * exp(-x)", np.sin(2 * np.pi * X) * np.exp(-X)),
        ("maximum(x % 0.3, x // 1)", np.maximum(X % 0.3, X // 1)),
        ("10**30 * abs(+x)", 10**30 * X),
        ("2**-3", np.full(X.shape, 0.125)),
        ("7", np.full(X.shape, 7.0)),
    ],
)
def test_gives_the_bits_of_numpy(expression, expected):
    truth = pickle.loads(pickle.dumps(Truth(expression)))
    np.testing.assert_array_equal(truth(X), expected, strict=True)


def test_result_is_not_the_input():
    assert not np.shares_memory(Truth("x")(X), X)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("x^2", r"with \*\*"),
        ("2x", r"\* in every product"),
        ("", "one expression"),
        ("y = x", "one expression"),
        ("x; x", "one expression"),
        ("t + 1", "t is not allowed"),
        ("np.sin(x)", "bare names"),
        ("x.T", "not allowed"),
        ("x[0]", "not allowed"),
        ("sin", "not allowed"),
        ("'a' * 9", "not allowed"),
        ("open(x)", "not allowed"),
        ("1 << 99999999999", "not allowed"),
        ("1j * x", "not allowed"),
        ("sin(x, out=x)", "not allowed"),
        ("sin(x, x)", "takes 1 argument"),
        ("9**9**9**9", "beyond 1e308"),
        ("10**300 * 10**300", "beyond 1e308"),
        ("x + 1/0", "divides by zero"),
        ("(-1)**0.5", "not a real number"),
        ("-" * (MAX_LENGTH - 1) + "x", "nested too deeply"),
        ("x" + "+x" * MAX_LENGTH, f"limit is {MAX_LENGTH}"),
    ],
)
def test_refuses_at_once(expression, message):
    with pytest.raises(ValueError, match=message):
        Truth(expression)


def test_names_the_x_where_it_is_not_finite():
    with pytest.raises(ValueError, match=r"not finite at x = -0\.5"):
        Truth("log(x)")([1, -0.5])


@given(st.lists(st.sampled_from([*"x9.+-*/%(),^ e", "**", "pi", "sin(", "power("]), max_size=12))
def test_any_expression_gives_values_or_a_message(tokens):
    try:
        y = Truth("".join(tokens))(X)
    except ValueError as error:
        assert "--truth" in str(error)
    else:
        assert y.shape == X.shape
