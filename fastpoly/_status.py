"""What can go wrong with one series of a batch."""

from enum import IntEnum


class Status(IntEnum):
    """Why a series of a batch has no result.

    >>> Status(1).name
    'TOO_FEW_POINTS'
    """

    OK = 0
    TOO_FEW_POINTS = 1
    NOT_FINITE = 2
    BAD_WEIGHT = 3


class FitWarning(UserWarning):
    """Some series have no result, or a requested form or basis loses digits.

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", FitWarning)  # Inside, any bad series raises.
    """
