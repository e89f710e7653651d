"""What can go wrong with one series of a batch."""

import sys
import warnings
from enum import IntEnum
from types import FrameType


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


def warn(message: str) -> None:
    """Give a FitWarning that points at the first caller outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "fastpoly":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, FitWarning, stacklevel=level)
