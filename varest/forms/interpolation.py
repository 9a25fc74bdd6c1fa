"""Each point against the line through its two neighbours: the GSJ form."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from varest._common import Array, Indices, dot, row_blocks
from varest.forms.ties import OrderedForm


class InterpolationForm(OrderedForm):
    """The mean square of (1 - a) y[i-1] - y[i] + a y[i+1], each scaled to the errors' variance.

    a is how far x[i] lies from x[i-1] towards x[i+1], and one half where all three coincide.
    """

    def __init__(self, x: Array, distinct: bool) -> None:
        self.x, self.distinct = x, distinct

    @property
    def reach(self) -> int:
        return 2

    def value(self, y: Array) -> Array:
        total = np.zeros(y.shape[:-1])
        for rows, stretch in row_blocks(y, 2):
            share = self._shares(rows)
            misfit = _misfits(stretch, share)
            total += dot(misfit, misfit / _half_norms(share))
        return total / (2 * (self.n - 2))

    def apply(self, v: Array) -> Array:
        product = np.zeros(v.shape)
        for rows, stretch in row_blocks(v, 2):
            share = self._shares(rows)
            scaled = _misfits(stretch, share) / (2 * (self.n - 2) * _half_norms(share))
            for a, part in enumerate([(1 - share) * scaled, -scaled, share * scaled]):
                product[..., rows.start + a : rows.stop + a] += part
        return product

    @property
    def diagonal(self) -> Array:
        return self._bands[0]

    def squared_norm(self, exact: bool = True) -> float:
        return float(dot(self._bands, self._bands) @ [1, 2, 2])

    def spread_weights(self, starts: Indices, sizes: Indices) -> Array:
        # The misfit at a tied point compares it with its own group alone, so it counts in full.
        weights = np.where(sizes > 1, sizes, 0.0)
        weights[[0, -1]] -= sizes[[0, -1]] > 1  # the first and last rows have no misfit
        if len(sizes) == 1:
            weights = sizes - 2.0
        # The misfit at an untied point takes one row from each neighbouring group.
        single = np.flatnonzero(sizes[1:-1] == 1)
        before, at, after = (self.x.take(starts.take(single + 1) + k) for k in (-1, 0, 1))
        share = (at - before) / (after - before)
        norms = 2 * _half_norms(share)
        for group, coefficient in ((single, 1 - share), (single + 2, share)):
            weights[group] += coefficient**2 / norms * (1 - 1 / sizes.take(group))
        return weights / (self.n - 2)

    @cached_property
    def _bands(self) -> Array:
        """Row k holds the entries (i, i + k) of D."""
        bands = np.zeros((3, self.n))
        for rows, _ in row_blocks(self.x, 2):
            share = self._shares(rows)
            stencil = (1 - share, -1, share)
            scale = 1 / (2 * (self.n - 2) * _half_norms(share))
            for a in range(3):
                scaled = scale * stencil[a]
                for b in range(a, 3):
                    bands[b - a, rows.start + a : rows.stop + a] += scaled * stencil[b]
        return bands

    def _shares(self, rows: slice) -> Array:
        x = self.x[rows.start : rows.stop + 2]
        share, span = x[1:-1] - x[:-2], x[2:] - x[:-2]
        if not self.distinct:
            coincide = span == 0
            share += 0.5 * coincide
            span += coincide
        share /= span
        return share


def _misfits(y: Array, share: Array) -> Array:
    misfits = y[..., 2:] - y[..., :-2]
    misfits *= share
    misfits -= y[..., 1:-1] - y[..., :-2]
    return misfits


def _half_norms(share: Array) -> Array:
    """Half of (1 - a)^2 + 1 + a^2, the variance of a misfit."""
    norms = share - 1
    norms *= share
    norms += 1
    return norms
