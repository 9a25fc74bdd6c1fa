"""The distinct values of x. Fitting their means alone makes the order within ties irrelevant."""

from __future__ import annotations

import numpy as np

from varest._common import Array


class Sites:
    """The distinct x of a sorted design, and an orthonormal map between rows and sites."""

    def __init__(self, x: Array) -> None:
        self.n = len(x)
        self.first = np.flatnonzero(np.concatenate([[True], x[1:] != x[:-1]]))
        self.x = x[self.first]
        self.count = np.append(self.first[1:], self.n) - self.first
        self.root = np.sqrt(self.count)

    def __len__(self) -> int:
        return len(self.x)

    def gather(self, y: Array) -> Array:
        """Return each site's mean times the root of its count: it has the variance of one error."""
        return y if len(self) == self.n else np.add.reduceat(y, self.first, axis=-1) / self.root

    def deviations(self, y: Array) -> Array:
        """Return each row's distance from the mean of its site."""
        return y - self.spread(self.gather(y))

    def spread(self, z: Array) -> Array:
        """Undo `gather`, giving each row the mean of its site."""
        return z if len(self) == self.n else np.repeat(z / self.root, self.count, axis=-1)
