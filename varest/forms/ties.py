"""Forms that depend on the order of the rows, averaged over all orderings of tied x."""

from __future__ import annotations

from abc import abstractmethod
from functools import cached_property

import numpy as np

from varest._common import Array, Indices, dot
from varest.forms.base import Form, probe_squared_norm


class OrderedForm(Form):
    """A form made of differences between rows, whose value changes if tied rows swap."""

    @abstractmethod
    def spread_weights(self, starts: Indices, sizes: Indices) -> Array:
        """Return tr B - 1'B1 / size for the diagonal block B of D at each run of rows."""


class TieAveragedForm(Form):
    """The mean of an ordered form over all orderings of the rows within each tie.

    Averaging turns D into P D P + sum_g c_g (I - P)_g, where P replaces values by their group's
    mean and c_g is the group's spread weight over its degrees of freedom.
    """

    def __init__(self, ordered: OrderedForm) -> None:
        self.ordered, self.x = ordered, ordered.x
        edges = np.flatnonzero(np.concatenate([[True], self.x[1:] != self.x[:-1], [True]]))
        self.starts, self.sizes = edges[:-1], np.diff(edges)
        self.group = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.within = ordered.spread_weights(self.starts, self.sizes)
        self.within /= np.maximum(self.sizes - 1, 1)

    def value(self, y: Array) -> Array:
        means, deviations = self._split(y)
        deviations *= deviations
        return self.ordered.value(means) + dot(deviations, self._spread(self.within))

    def apply(self, v: Array) -> Array:
        means, deviations = self._split(v)
        return self._means(self.ordered.apply(means)) + deviations * self._spread(self.within)

    @cached_property
    def diagonal(self) -> Array:
        return self._means(self.ordered.diagonal)

    def squared_norm(self, exact: bool = True) -> float:
        scale = 1 / np.sqrt(self.sizes)

        def between_groups(v: Array) -> Array:
            return scale * self._sums(self.ordered.apply(self._spread(scale * v)))

        last_rows = np.minimum(self.starts + self.sizes - 1 + self.ordered.reach, self.n - 1)
        reach = int((self.group[last_rows] - np.arange(len(scale))).max())
        between = probe_squared_norm(between_groups, len(scale), reach, exact)
        return between + float(dot(self.within, self.within * (self.sizes - 1)))

    def _split(self, y: Array) -> tuple[Array, Array]:
        centred = y - y[..., :1]  # an offset would cost the means their precision
        means = self._means(centred)
        centred -= means
        return means, centred

    def _means(self, v: Array) -> Array:
        return self._spread(self._sums(v) / self.sizes)

    def _sums(self, v: Array) -> Array:
        if v.ndim == 1:  # four times as quick for small groups, but only for one series
            return np.asarray(np.bincount(self.group, v), np.float64)
        return np.add.reduceat(v, self.starts, axis=-1)

    def _spread(self, by_group: Array) -> Array:
        return by_group.take(self.group, axis=-1)
