"""Matrices of weights w_ij between distinct points: from a kernel, reflected, or listed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import combinations_with_replacement, count
from math import comb
from typing import Any, Protocol

import numpy as np

from varest._common import Array, blocks, dot
from varest.forms.windows import Factor, Term, Windows, pair_sums
from varest.kernels import Kernel, evaluate


class Weights(Protocol):
    """A matrix with a zero diagonal. Without v, the sums are those of the weights alone."""

    def row_sums(self, v: Array | None = None, power: int = 0) -> Array:
        """Return sum_j w_ij (v_j - v_i)^power for each i."""

    def symmetric_sums(self, v: Array | None = None, power: int = 0) -> Array:
        """Return the row sums of the symmetrised weights (w_ij + w_ji) / 2."""

    def squared_total(self) -> float:
        """Return the sum of the squared symmetrised weights."""

    def scaled(self, scale: Array) -> Weights:
        """Return the weights scale_i w_ij scale_j."""


class KernelWeights:
    """w_ij = right_j * (the sum of left_i p(u_ij) over the terms), for j in i's window."""

    def __init__(self, windows: Windows, terms: Sequence[Term], right: Factor = 1.0) -> None:
        self.windows, self.terms, self.right = windows, terms, right

    def row_sums(self, v: Array | None = None, power: int = 0) -> Array:
        return self.windows.sums(self.terms, self.right, v, power)

    def column_sums(self, v: Array | None = None, power: int = 0) -> Array:
        """Return sum_j w_ji (v_j - v_i)^power for each i."""
        return np.asarray(sum(part.row_sums(v, power) for part in self._transposed()))

    def symmetric_sums(self, v: Array | None = None, power: int = 0) -> Array:
        return (self.row_sums(v, power) + self.column_sums(v, power)) / 2

    def squared_total(self) -> float:
        total = self.squared().row_sums().sum()
        for part in self._transposed():  # the products w_ij w_ji
            ((outer, mirrored),) = part.terms
            terms = [(left * outer, np.convolve(p, mirrored)) for left, p in self.terms]
            total += self.windows.sums(terms, self.right * part.right).sum()
        return float(total / 2)

    def scaled(self, scale: Array) -> KernelWeights:
        terms = [(left * scale, polynomial) for left, polynomial in self.terms]
        return KernelWeights(self.windows, terms, self.right * scale)

    def squared(self) -> KernelWeights:
        """Return the weights w_ij^2."""
        terms = [
            (one[0] * other[0], np.convolve(one[1], other[1]) * (1 if one is other else 2))
            for one, other in combinations_with_replacement(self.terms, 2)
        ]
        return KernelWeights(self.windows, terms, self.right**2)

    def _transposed(self) -> Iterator[KernelWeights]:
        """Yield matrices that add up to the transpose: factors swap sides and u changes sign."""
        for left, polynomial in self.terms:
            mirrored = polynomial * (-1.0) ** np.arange(len(polynomial))
            yield KernelWeights(self.windows, [(self.right, mirrored)], left)


class ReflectedWeights:
    """w_ij = K(u_ij) plus the same for the mirror images of x_j in the two ends of the design."""

    def __init__(self, x: Array, bandwidth: float, kernel: Kernel, ends: tuple[float, float]):
        lower, upper = ends
        below = np.arange(x.searchsorted(lower + bandwidth, "right"))[::-1]
        above = np.arange(x.searchsorted(upper - bandwidth), len(x))[::-1]
        extended = np.concatenate([lower - (x[below] - lower), x, upper + (upper - x[above])])
        self.windows = kernel_windows(extended, bandwidth, kernel)
        self.polynomial, self.ends = kernel.coefficients, ends
        self.source = np.concatenate([below, np.arange(len(x)), above])
        self.real = slice(len(below), len(below) + len(x))
        self.scale = np.ones(len(x))
        # The weight between a point and its own image, which the sums over j != i must not count.
        images = np.r_[: self.real.start, self.real.stop : len(extended)]
        points = self.source[images] + self.real.start
        near = (self.windows.start[points] <= images) & (images < self.windows.stop[points])
        u = (extended[images] - extended[points]) / bandwidth
        self.own = np.bincount(self.source[images], near * evaluate(self.polynomial, u), len(x))

    def row_sums(self, v: Array | None = None, power: int = 0) -> Array:
        extended = None if v is None else v.take(self.source, axis=-1)
        sums = self.windows.sums([(1.0, self.polynomial)], self.scale[self.source], extended, power)
        return self.scale * (sums[..., self.real] - (self.own * self.scale if v is None else 0))

    symmetric_sums = row_sums

    def squared_total(self) -> float:
        x, p, squares = self.windows.x, self.polynomial, self.scale**2
        right = squares[self.source]
        sums = self.windows.sums([(1.0, np.convolve(p, p))], right)
        for side, end in zip((-1, 1), self.ends, strict=True):
            # If x_j's image is at u, x_j is at -(u + shift): expand K(u + shift) in the shift.
            shift = 2 * (x - end) / self.windows.bandwidth
            near = np.abs(shift) <= 2
            terms = [
                (near * shift**k, np.convolve(p, [comb(m, k) * p[m] for m in range(k, len(p))]))
                for k in range(len(p))
            ]
            sums += 2 * self.windows.sums(terms, right * (side * shift > 0))
        return float(squares @ (sums[self.real] - squares * self.own * (self.own + 2 * p[0])))

    def scaled(self, scale: Array) -> ReflectedWeights:
        other = copy(self)
        other.scale = self.scale * scale
        return other


class ListedWeights:
    """The entries of a sparse matrix, symmetrised, without its diagonal."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = ((matrix + matrix.T) / 2).tocoo()
        self.matrix.data[self.matrix.row == self.matrix.col] = 0

    def row_sums(self, v: Array | None = None, power: int = 0) -> Array:
        matrix = self.matrix
        return pair_sums(matrix.shape[0], matrix.row, matrix.col, matrix.data, v, power)

    symmetric_sums = row_sums

    def squared_total(self) -> float:
        return float(dot(self.matrix.data, self.matrix.data))

    def scaled(self, scale: Array) -> ListedWeights:
        other = copy(self)
        other.matrix = self.matrix.copy()
        other.matrix.data *= scale[self.matrix.row] * scale[self.matrix.col]
        return other


def kernel_windows(x: Array, bandwidth: float, kernel: Kernel) -> Windows:
    """Only the uniform kernel gives weight to a point at the very edge of a window."""
    return Windows(x, bandwidth, closed=kernel.name == "uniform")


def boundary_terms(
    x: Array, bandwidth: float, kernel: Kernel, ends: tuple[float, float]
) -> list[Term]:
    """Return what turns K into the boundary kernel, in the rows whose window passes an end."""
    corrections = np.zeros((kernel.order, len(x)))
    interior = kernel.boundary_factor(-1, 1)
    for rows in blocks(len(x)):
        lower, upper = ((end - x[rows]) / bandwidth for end in ends)
        if lower[0] > -1 or upper[-1] < 1:
            factor = kernel.boundary_factor(np.maximum(lower, -1), np.minimum(upper, 1))
            corrections[:, rows] = np.array(factor) - np.array(interior)[:, None]
    base = kernel.base.coefficients
    return [(left, np.concatenate([np.zeros(k), base])) for k, left in enumerate(corrections)]


def balanced(weights: Weights) -> Weights:
    """Scale rows and columns alike until all rows that have weights have equal sums (Sinkhorn)."""
    sums = weights.symmetric_sums()
    joined, scale = sums != 0, np.ones(len(sums))
    sums = sums[joined]
    for step in count():
        if not (len(sums) and sums.min() > 0):
            break
        scale[joined] *= sums**-0.6  # 1 oscillates, and the usual 1/2 converges more slowly
        scaled = weights.scaled(scale)
        sums = scaled.symmetric_sums()[joined]
        imbalance = np.ptp(sums) / sums.max()
        if imbalance < 1e-10:
            return scaled
        if not imbalance < 2 * 0.97**step:  # it converges geometrically if a solution exists
            break
    raise UnusableWeights(
        "balance=True failed: no scaling gave these weights equal row sums. Each point needs "
        "several neighbours of positive weight; try a wider bandwidth, order=2 or "
        "boundary='reflect'."
    )


class UnusableWeights(ValueError):
    """These weights define no estimator on this design, though others might."""
