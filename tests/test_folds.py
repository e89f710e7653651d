import pickle

import numpy as np
import pytest
from sklearn import model_selection as sk
from sklearn.dummy import DummyRegressor

from fastpoly.folds import blocks, forward, holdout, kfold, resolve, train_blocks

SCHEMES = [kfold(5), kfold(3, 7, 2), holdout(0.3), holdout(4), blocks(5), forward(5)]
SCHEMES += [train_blocks(5)]


def as_lists(pairs):
    return [(train.tolist(), test.tolist()) for train, test in pairs]


def assert_safe_for_kernels(pairs, n):
    for rows in (side for pair in pairs for side in pair):
        assert rows.dtype == np.int64 and rows.ndim == 1
        assert rows.flags.c_contiguous and not rows.flags.writeable
        assert ((rows >= 0) & (rows < n)).all()


@pytest.mark.parametrize("n", [6, 7, 20, 101, 10_003])
@pytest.mark.parametrize(
    ("folds", "splitter"),
    [
        (5, sk.KFold(5, shuffle=True, random_state=0)),
        (np.int8(2), sk.KFold(2, shuffle=True, random_state=0)),
        (kfold(6, seed=9), sk.KFold(6, shuffle=True, random_state=9)),
        (kfold(3, 4, repeats=3), sk.RepeatedKFold(n_splits=3, n_repeats=3, random_state=4)),
        (blocks(4), sk.KFold(4)),
        (forward(5), sk.TimeSeriesSplit(5)),
        (sk.ShuffleSplit(3, random_state=1), sk.ShuffleSplit(3, random_state=1)),
    ],
)
def test_folds_equal_scikit_learns(folds, splitter, n):
    pairs = resolve(folds, n)
    assert as_lists(pairs) == as_lists(splitter.split(np.zeros(n)))
    assert_safe_for_kernels(pairs, n)


@pytest.mark.parametrize("n", [4, 100, 201])
@pytest.mark.parametrize("test_size", [0.07, 0.45, 1, 3])
def test_holdout_equals_train_test_split(test_size, n):
    expected = sk.train_test_split(np.arange(n), test_size=test_size, random_state=3)
    assert as_lists(holdout(test_size, seed=3).pairs(n)) == as_lists([expected])


def test_train_blocks_swaps_the_sides_of_blocks():
    assert as_lists(train_blocks(4).pairs(11)) == [p[::-1] for p in as_lists(blocks(4).pairs(11))]


@pytest.mark.parametrize("n", [3, 256, 257])
def test_a_count_is_capped_at_the_rows(n):
    expected = sk.KFold(n, shuffle=True, random_state=0).split(np.zeros(n))
    assert as_lists(resolve(10**30, n)) == as_lists(expected)


@pytest.mark.parametrize("n", [0, 1])
def test_a_count_on_under_two_rows_trains_on_all(n):
    assert as_lists(resolve(5, n)) == [(list(range(n)), [])]
    assert_safe_for_kernels(resolve(5, n), n)


@pytest.mark.parametrize("scheme", SCHEMES, ids=repr)
class TestEveryScheme:
    def test_is_a_value(self, scheme):
        assert {scheme, pickle.loads(pickle.dumps(scheme)), eval(repr(scheme))} == {scheme}

    def test_is_a_scikit_learn_splitter(self, scheme):
        scores = sk.cross_val_score(DummyRegressor(), np.zeros((30, 1)), np.arange(30), cv=scheme)
        assert len(scores) == scheme.get_n_splits()

    def test_refuses_too_few_rows(self, scheme):
        with pytest.raises(ValueError, match="cannot split 1 rows"):
            resolve(scheme, 1)

    @pytest.mark.parametrize("n", range(8))
    def test_gives_a_small_group_what_it_can_fill(self, scheme, n):
        pairs = resolve(scheme, n, ragged=True)
        assert_safe_for_kernels(pairs, n)
        assert all(len(train) and len(test) for train, test in pairs)
        assert bool(pairs) == (n > (4 if scheme == holdout(4) else 1))


def test_a_caller_cannot_spoil_the_cache():
    expected = as_lists(resolve(5, 10))
    resolve(5, 10).clear()
    kfold(5).pairs(10)[0][0][:] = 0
    assert as_lists(resolve(5, 10)) == expected


def test_pairs_are_read_as_numpy_indices():
    strided = np.arange(4)[::-2]
    given = [
        ([0, 0, -1], []),
        ([True, False, True, False], np.array([3], np.uint8)),
        (strided, range(2)),
        (slice(1, None), np.array([-4], np.int8)),
    ]
    pairs = resolve(iter(given), 4)
    assert as_lists(pairs) == [([0, 0, 3], []), ([0, 2], [3]), ([3, 1], [0, 1]), ([1, 2, 3], [0])]
    assert_safe_for_kernels(pairs, 4)
    assert strided.flags.writeable and not np.shares_memory(strided, pairs[2][0])


@pytest.mark.parametrize(
    ("folds", "error", "message"),
    [
        (True, TypeError, "must be an integer"),
        (np.True_, TypeError, "must be an integer"),
        (0.2, TypeError, "holdout"),
        (1, ValueError, "at least 2"),
        ("five", ValueError, "Unknown folds 'five'"),
        (None, TypeError, "cannot be None"),
        (sk.KFold, TypeError, "cannot be"),
        ([], ValueError, "no .* pair"),
        ([0, 1, 0], ValueError, "not a .* pair"),
        (([0, 1], [2, 3]), ValueError, "For one fold"),
        ([([0], [10])], ValueError, "test rows of fold 0 include 10"),
        ([([-11], [0])], ValueError, "training rows of fold 0 include -11"),
        ([([2**64 - 1], [0])], ValueError, "out of range"),
        ([([0.0], [1])], TypeError, "must be integers"),
        ([([[0], [1, 2]], [1])], ValueError, "nested"),
        ([([True], [1])], ValueError, "mask of length 1"),
        ([(np.ma.array([0, 1], mask=[0, 1]), [1])], ValueError, "masked"),
        (sk.GroupKFold(2), ValueError, "needs groups"),
        (sk.StratifiedKFold(2), ValueError, "needs groups or classes"),
    ],
)
def test_bad_folds_name_the_cause(folds, error, message):
    with pytest.raises(error, match=message):
        resolve(folds, 10)


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (kfold, (5, None), "seed"),
        (kfold, (5, 2**32), "seed"),
        (kfold, (5, 0, 0), "repeats"),
        (forward, (1,), "at least 2"),
        *[(holdout, (size,), "test_size") for size in (0, 1.0, np.nan, True, "0.2")],
    ],
)
def test_bad_schemes_name_the_argument(make, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(*arguments)


@pytest.mark.parametrize("folds", [sk.KFold(2), [([0], [1])]])
def test_groups_refuse_indices(folds):
    with pytest.raises(ValueError, match="with groups"):
        resolve(folds, 10, ragged=True)


@pytest.mark.parametrize("folds", [10**6, kfold(10**6), kfold(2, repeats=10**9), sk.LeaveOneOut()])
def test_indices_beyond_memory_are_refused(folds):
    with pytest.raises(MemoryError, match=r"GB.*fewer folds"):
        resolve(folds, 10**6)
