"""The quadratic form in which the adaptive fit ends."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from varest._common import Array, Indices, dot
from varest.adaptive.polynomials import polynomials
from varest.adaptive.residuals import Residuals
from varest.adaptive.sites import Sites
from varest.forms import Form


class Section(NamedTuple):
    """The model chosen for some rows. Its polynomials are rebuilt on use, to save memory."""

    rows: slice | Indices
    start: Indices
    stop: Indices
    shares: Array
    frequencies: list[float]


class AdaptiveForm(Form):
    """A residual sum of squares over its degrees of freedom. Rows in no section have weight 0."""

    def __init__(self, x: Array, sections: list[Section], degrees_of_freedom: float) -> None:
        self.x, self.sections, self.degrees_of_freedom = x, sections, degrees_of_freedom

    def value(self, y: Array) -> Array:
        """Return the estimate y'Dy for each series."""
        total = np.zeros(y.shape[:-1])
        for _, _, within, rest in self._split(y):
            total += dot(within, within) + dot(rest, rest)
        return total / self.degrees_of_freedom

    def apply(self, v: Array) -> Array:
        """Return Dv for each series."""
        product = np.zeros(v.shape)
        for rows, residuals, within, rest in self._split(v):
            product[..., rows] = within + residuals.sites.spread(residuals.shrink(rest))
        return product / self.degrees_of_freedom

    @cached_property
    def diagonal(self) -> Array:
        """The diagonal of D."""
        diagonal = np.zeros(self.n)
        for rows, residuals in self._maps():
            count = residuals.sites.count
            diagonal[rows] = 1 - np.repeat(residuals.leverage() / count, count)
        return diagonal / self.degrees_of_freedom

    def squared_norm(self, exact: bool = True) -> float:
        """Return tr(D^2), always exactly."""
        return (
            sum(residuals.squared_norm() for _, residuals in self._maps())
            / self.degrees_of_freedom**2
        )

    def _maps(self) -> Iterator[tuple[slice | Indices, Residuals]]:
        for rows, start, stop, shares, frequencies in self.sections:
            sites = Sites(self.x[rows])
            pieces = polynomials(sites, start, stop, shares.shape[1])
            yield rows, Residuals(sites, pieces, shares, frequencies)

    def _split(self, y: Array) -> Iterator[tuple[slice | Indices, Residuals, Array, Array]]:
        """Yield each section's deviations within ties, and the residuals of its sites."""
        for rows, residuals in self._maps():
            values = y[..., rows]
            values = values - values[..., :1]
            sites = residuals.sites
            yield rows, residuals, sites.deviations(values), residuals(sites.gather(values))
