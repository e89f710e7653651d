"""`fastpoly.conditioning`: how hard some x are to fit, and the digits that each method keeps."""

from fastpoly._conditioning.result import Conditioning
from fastpoly._conditioning.study import conditioning

__all__ = ["Conditioning", "conditioning"]
