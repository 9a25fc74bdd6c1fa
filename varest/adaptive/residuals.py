"""What is left of the sites' values once polynomials and cycles are taken out."""

from __future__ import annotations

import numpy as np

from varest._common import Array, dot
from varest.adaptive.polynomials import Polynomials
from varest.adaptive.sites import Sites


def waves(sites: Sites, frequency: float) -> Array:
    """Return a cosine, a sine, and both times x, which let the amplitude and the phase drift."""
    t = (sites.x - sites.x[0]) / (sites.x[-1] - sites.x[0]) - 0.5
    angle = 2 * np.pi * frequency * t
    cosine, sine = np.cos(angle) * sites.root, np.sin(angle) * sites.root
    return np.array([cosine, sine, t * cosine, t * sine])


def whitener(vectors: Array) -> Array:
    """Return the combinations of the waves that are orthonormal, less any that have vanished."""
    squares, directions = np.linalg.eigh(vectors @ vectors.T)
    kept = squares > 1e-6 * vectors.shape[1]
    return (directions[:, kept] / np.sqrt(squares[kept])).T


class Residuals:
    """The map R = (I - UU')S: S shrinks the polynomials, and U spans what it leaves of the cycles.

    The estimator's matrix is R'R, before it is scaled to trace 1.
    """

    def __init__(
        self, sites: Sites, pieces: Polynomials, shares: Array, frequencies: list[float]
    ) -> None:
        self.sites, self.pieces, self.shares, self.frequencies = sites, pieces, shares, frequencies
        self._batches = [(b, shares[b.pieces, : b.basis.shape[2]]) for b in pieces.batches]
        self._cycles = self._shrunk_cycles = np.empty((0, len(sites)))
        if frequencies:
            left = self.shrink(np.concatenate([waves(sites, f) for f in frequencies]))
            self._cycles = whitener(left) @ left
            self._shrunk_cycles = self.shrink(self._cycles)
        #: The residual degrees of freedom, tr R'R, with those within ties.
        self.trace = float(sites.n - shares.sum() - np.sum(self._shrunk_cycles**2))

    def __call__(self, z: Array) -> Array:
        left = self.shrink(z)
        return left - (left @ self._cycles.T) @ self._cycles if self.frequencies else left

    def shrink(self, z: Array) -> Array:
        """Return Sz, for one series or for each row of a table."""
        table = z.reshape(-1, z.shape[-1])
        left = np.empty_like(table)
        for batch, shares in self._batches:
            values = table[:, batch.rows].transpose(1, 0, 2) * batch.inside[:, None]
            taken = (values @ batch.basis) * (1 - np.sqrt(1 - shares))[:, None]
            values -= taken @ batch.basis.transpose(0, 2, 1)
            left[:, batch.rows[batch.inside]] = values.transpose(1, 0, 2)[:, batch.inside]
        return left.reshape(z.shape)

    def leverage(self) -> Array:
        """Return the diagonal of I - R'R."""
        leverage = dot(self._shrunk_cycles.T, self._shrunk_cycles.T)
        for batch, shares in self._batches:
            own = (batch.basis**2 @ shares[..., None])[..., 0]
            leverage[batch.rows[batch.inside]] += own[batch.inside]
        return leverage

    def squared_norm(self) -> float:
        """Return the trace of (R'R)^2 = (S^2 - VV')^2, where V = SU."""
        v, shares = self._shrunk_cycles, self.shares
        cycles = np.sum((v @ v.T) ** 2) - 2 * np.sum(self.shrink(v) ** 2)
        return float(self.sites.n - np.sum(shares * (2 - shares)) + cycles)
