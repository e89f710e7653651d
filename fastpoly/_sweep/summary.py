"""What is kept of many seeds, and the one order in which it merges."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Summary(NamedTuple):
    count: int  # type: ignore[assignment]
    means: NDArray[np.float64]
    squares: NDArray[np.float64]  # Of deviations from the means.

    def merge(self, other: "Summary") -> "Summary":
        """Chan, Golub and LeVeque's update."""
        count = self.count + other.count
        with np.errstate(over="ignore", invalid="ignore"):
            gap = other.means - self.means
            squares = self.squares + other.squares + gap * gap * (self.count * other.count / count)
            return Summary(count, self.means + gap * (other.count / count), squares)


def merge_all(summaries: Iterable[Summary]) -> Summary:
    """Merge as a binary tree, so that first merging aligned runs of 2**k gives the same bits."""
    stack: list[Summary] = []
    for position, summary in enumerate(summaries, 1):
        stack.append(summary)
        while position % 2 == 0:
            stack[-2:], position = [stack[-2].merge(stack[-1])], position // 2
    while len(stack) > 1:
        stack[-2:] = [stack[-2].merge(stack[-1])]
    return stack[0]
