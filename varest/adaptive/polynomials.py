"""Orthonormal polynomials on many stretches of the design at once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from varest._common import Array, Indices
from varest.adaptive.sites import Sites

BATCH = 2048  # sites handled at once, so that their polynomials stay in the cache
INDEPENDENT = 1e-7  # a polynomial closer than this to those of lower degree is left out


class Batch(NamedTuple):
    """The polynomials of several pieces, padded with zeros to the length of the longest."""

    pieces: Indices
    rows: Indices  # (piece, position): the site there
    inside: Array  # (piece, position): False in the padding
    basis: Array  # (piece, position, degree)
    rank: Indices  # how many degrees each piece's design can tell apart


def batches(sites: Sites, start: Indices, stop: Indices, terms: int) -> Iterator[Batch]:
    """Yield the first `terms` polynomials of each piece, grouping pieces of like length."""
    waiting = np.argsort(start - stop, kind="stable")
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
        yield Batch(pieces, rows, inside, basis, rank)


def even_pieces(m: int, longest: int) -> tuple[Indices, Indices]:
    """Return the starts and stops of the fewest equal pieces that are no longer than `longest`."""
    count = -(-m // longest)
    edges = np.arange(count + 1) * m // count
    return edges[:-1], edges[1:]
