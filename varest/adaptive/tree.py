"""Grow a tree of candidate pieces, by cutting in two every piece that might gain from it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from varest._common import Array, Indices, dot
from varest.adaptive.polynomials import Batch, Polynomials, even_pieces, polynomials
from varest.adaptive.sites import Sites

LONGEST = 256  # sites in a piece
BUSY = 9  # terms; a piece that needs so many may do better as two
STEP = 12  # the gain, in units of the variance, that makes a step worth a look


class Rules(NamedTuple):
    """How freely polynomials are fitted."""

    most_terms: int
    term_cost: float  # in units of the variance
    spare_from: int  # a fit of this many terms takes one more, since the next is rarely all noise
    density: float = 0  # the least terms per site

    def costs(self, rss: Array, variance: Array) -> Array:
        """Return the cost of each (piece, degree)."""
        return rss / variance[:, None] + self.term_cost * np.arange(1, rss.shape[1] + 1)


class Tree(NamedTuple):
    """Nodes in breadth-first order: the roots, then two children for each parent."""

    nodes: Polynomials
    parents: Indices
    level: Array  # each node's mean noise level
    rss: Array  # (node, degree); infinite where that degree is not allowed


def plant(sites: Sites, rules: Rules) -> Polynomials:
    """Return the roots: equal pieces, short enough to hold the terms that the rules demand."""
    longest = int(0.75 * rules.most_terms / rules.density) if rules.density else LONGEST
    return polynomials(sites, *even_pieces(len(sites), min(longest, LONGEST)), rules.most_terms)


def grow(
    sites: Sites, z: Array, variance: float, level: Array, roots: Polynomials, rules: Rules
) -> Tree:
    """Survey one generation of pieces after another, until none is worth cutting."""
    total = np.concatenate([[0], np.cumsum(level)])
    generation, generations, batches, older = roots, [], [], 0
    while len(generation.start):
        start, stop, _ = generation
        mean_level = (total[stop] - total[start]) / (stop - start)
        rss, cut = np.full((len(start), rules.most_terms), np.inf), np.empty_like(start)
        for batch in generation.batches:
            at = batch.pieces
            table, cut[at] = _survey(sites, z, batch, variance * mean_level[at], rules)
            rss[at, : table.shape[1]] = table
            batches.append(batch._replace(pieces=older + at))
        generations.append((start, stop, older + np.flatnonzero(cut), mean_level, rss))
        older += len(start)
        edges = np.array([start, start + cut, stop]).T[cut > 0]
        generation = polynomials(sites, edges[:, :2].ravel(), edges[:, 1:].ravel(), rss.shape[1])
    start, stop, *rest = map(np.concatenate, zip(*generations, strict=True))
    return Tree(Polynomials(start, stop, batches), *rest)


def _survey(
    sites: Sites, z: Array, batch: Batch, variance: Array, rules: Rules
) -> tuple[Array, Indices]:
    """Return each piece's residual sum of squares by degree, and where to cut it (0: nowhere)."""
    _, rows, inside, basis, rank = batch
    values, size = z[rows] * inside, inside.sum(axis=1)
    degree = np.arange(basis.shape[2])
    allowed = degree < rank[:, None]
    coefficients = (values[:, None] @ basis)[:, 0] * allowed
    rest = values - (basis @ coefficients[..., None])[..., 0]
    # Summed from the highest degree down, so that a huge trend never enters.
    squares = np.column_stack([dot(rest, rest), coefficients[:, :0:-1] ** 2]).cumsum(1)[:, ::-1]
    enough = degree + 1 >= np.minimum(rules.density * size, rank)[:, None]
    rss = np.where(allowed & enough, squares, np.inf)
    cost = rules.costs(rss, variance)
    terms = cost.argmin(axis=1) + 1

    # A polynomial can mimic a step, so a step is tried beside each degree up to the best.
    most = np.minimum(terms, (size + 2) // 3)
    k = most.max()
    rest += (basis[..., k:] @ coefficients[:, k:, None])[..., 0]
    saved = _step_savings(rest, basis[..., :k], coefficients[:, :k], sites.root[rows] * inside)
    handicap = np.where(degree[:k] < most[:, None], rules.costs(squares[:, :k], variance), np.inf)
    handicap -= handicap.min(axis=1, keepdims=True)
    before = np.arange(1, rows.shape[1] + 1)
    after = size[:, None] - before
    gain = (saved / variance[:, None, None] - handicap[..., None]).max(axis=1) * (after > 0)
    step, left = gain.max(axis=1), size - terms
    misfit = cost.min(axis=1) - rules.term_cost * terms - left
    # Lean to the middle, the more so where a step is not what the polynomial lacks.
    lean = np.where(step < np.maximum(STEP, misfit / 2), 2, 0.5)[:, None]
    cut = (gain * abs(before * after) ** lean).argmax(axis=1) + 1
    poor = misfit > 3 * np.sqrt(2 * left)
    busy = terms >= np.maximum(BUSY, rules.density * size + 3)
    return rss, cut * ((size > 2) & (step > 0) & (poor | busy | (step > STEP)))


def _step_savings(rest: Array, basis: Array, coefficients: Array, root: Array) -> Array:
    """Return the sum of squares that a step would save, by (piece, degree, position)."""
    overlap = np.cumsum(basis.transpose(0, 2, 1) * root[:, None], axis=2)
    fitted = np.tri(basis.shape[2])  # row k marks the polynomials in a fit of degree k
    missed = (1 - fitted) * coefficients[:, None] @ overlap
    missed += np.cumsum(rest * root, axis=1)[:, None]
    novelty = np.cumsum(root**2, axis=1)[:, None] - fitted @ overlap**2
    return missed**2 / np.maximum(novelty, 1e-6)
