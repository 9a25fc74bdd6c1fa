"""Orthonormal polynomials on many pieces of the design at once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from varest._common import Array, Indices
from varest.adaptive.sites import Sites

BATCH = 8192  # sites handled at once, so that their polynomials stay in the cache
INDEPENDENT = 1e-7  # a polynomial closer than this to those of lower degree is left out


class Batch(NamedTuple):
    """The polynomials of several pieces, padded with zeros to the length of the longest."""

    pieces: Indices
    rows: Indices  # (piece, position): the site there
    inside: NDArray[np.bool_]  # (piece, position): False in the padding
    basis: Array  # (piece, position, degree)
    rank: Indices  # how many degrees each piece's design can tell apart


class Polynomials(NamedTuple):
    """Pieces, each a run of sites from start up to stop, and their polynomials."""

    start: Indices
    stop: Indices
    batches: list[Batch]

    def select(self, chosen: Indices, terms: int) -> Polynomials:
        """Keep the first `terms` polynomials of the chosen pieces."""
        number = np.full(len(self.start), -1)
        number[chosen] = np.arange(len(chosen))
        batches = []
        for pieces, rows, inside, basis, rank in self.batches:
            if (kept := number[pieces] >= 0).any():
                parts = rows[kept], inside[kept], basis[kept, :, :terms], rank[kept]
                batches.append(Batch(number[pieces[kept]], *parts))
        return Polynomials(self.start[chosen], self.stop[chosen], batches)


def polynomials(sites: Sites, start: Indices, stop: Indices, terms: int) -> Polynomials:
    """Build the first `terms` polynomials of each piece, grouping pieces of like length."""
    batches, waiting = [], np.argsort(start - stop, kind="stable")
    while len(waiting):
        width = stop[waiting[0]] - start[waiting[0]]
        pieces, waiting = waiting[: BATCH // width], waiting[BATCH // width :]
        rows, last = start[pieces, None] + np.arange(width), stop[pieces, None] - 1
        inside, rows = rows <= last, np.minimum(rows, last)
        offset = sites.x[rows] - sites.x[rows[:, :1]]
        twice = 4 * (offset / np.where(offset[:, -1:] > 0, offset[:, -1:], 1)) - 2
        chebyshev = np.empty((min(terms, width), *rows.shape))
        chebyshev[0] = sites.root[rows] * inside
        chebyshev[1:2] = chebyshev[0] * twice / 2
        for k in range(2, len(chebyshev)):
            np.subtract(twice * chebyshev[k - 1], chebyshev[k - 2], out=chebyshev[k])
        basis, triangle = np.linalg.qr(chebyshev.transpose(1, 2, 0))
        new = abs(triangle.diagonal(axis1=1, axis2=2))
        rank = np.logical_and.accumulate(new > INDEPENDENT * new[:, :1], axis=1).sum(axis=1)
        batches.append(Batch(pieces, rows, inside, basis, rank))
    return Polynomials(start, stop, batches)


def even_pieces(m: int, longest: int) -> tuple[Indices, Indices]:
    """Return the starts and stops of the fewest equal pieces that are no longer than `longest`."""
    count = -(-m // longest)
    edges = np.arange(count + 1) * m // count
    return edges[:-1], edges[1:]
