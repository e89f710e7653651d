"""`fastpoly.sweep`: cross-validating the simulated data of many seeds."""

from fastpoly._sweep.call import sweep
from fastpoly._sweep.result import Sweep

__all__ = ["Sweep", "sweep"]
