"""Cut the design into pieces and choose each one's degree: grow a tree, then prune it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from varest._common import Array, Indices, dot
from varest.adaptive.pilot import ROUNDING, Noise
from varest.adaptive.polynomials import Batch, batches, even_pieces
from varest.adaptive.sites import Sites

LONGEST = 256  # sites in a piece
# A fit costs its residual sum of squares, in units of the variance, plus these:
TERM_COST = 3.0
CUT_COST = 7.0  # and the log of the number of places that the cut could choose from
TEMPERATURE = 3.0  # degrees are averaged with weights exp(-cost / TEMPERATURE)
GROW = 1.3


class Pieces(NamedTuple):
    """Stretches of sites, and the share of each polynomial that is taken for signal."""

    start: Indices
    stop: Indices
    signal: Array  # (piece, degree), falling from 1 to 0


class Tree(NamedTuple):
    """Nodes in breadth-first order: the roots, then two children for each node that was cut."""

    start: Indices
    stop: Indices
    level: Array  # the node's mean noise level
    rss: Array  # (node, degree); infinite where that degree is not allowed
    rank: Indices
    was_cut: Array


def choose_pieces(
    sites: Sites, z: Array, noise: Noise, density: float = 0
) -> tuple[Pieces, float, float]:
    """Return the pieces, their residual variance and their cost, given the least terms per site."""
    while True:
        tree = _grow(sites, z, noise, density)
        variance = GROW * noise.variance
        for _ in range(3):
            cost = _costs(tree.rss, variance * tree.level)
            leaves, price = _prune(tree, cost.min(axis=1))
            degrees = cost[leaves].argmin(axis=1)
            rss = tree.rss[leaves, degrees].sum() + noise.aside
            terms = len(leaves) + degrees.sum()
            # Two degrees of freedom from the last round keep a short series from collapsing.
            variance = max((rss + 2 * variance) / (sites.n - terms + 2), ROUNDING)
        if variance > noise.variance / 2:
            break
        noise = noise._replace(variance=variance)  # the pilot was too high to show all the detail
    pieces = Pieces(tree.start[leaves], tree.stop[leaves], _shares(cost[leaves], tree.rank[leaves]))
    return pieces, variance, sites.n * np.log(rss + ROUNDING) + TERM_COST * terms + price


def _costs(rss: Array, variance: Array) -> Array:
    return rss / variance[:, None] + TERM_COST * np.arange(1, rss.shape[1] + 1)


def _grow(sites: Sites, z: Array, noise: Noise, density: float) -> Tree:
    """Cut in two every piece that might gain by it, one generation at a time."""
    # High degrees save a few residuals, which matters only in a short series.
    terms = min(24 if len(sites) <= 16 * LONGEST else 14, sites.n - max(sites.n // 4, 1))
    longest = min(LONGEST, int(0.75 * terms / density)) if density else LONGEST
    start, stop = even_pieces(len(sites), longest)
    total = np.concatenate([[0], np.cumsum(noise.level)])
    generations = []
    while len(start):
        level = (total[stop] - total[start]) / (stop - start)
        rss = np.full((len(start), terms), np.inf)
        rank, cut = np.empty_like(start), np.empty_like(start)
        for batch in batches(sites, start, stop, terms):
            variance = GROW * noise.variance * level[batch.pieces]
            table, cut[batch.pieces] = _survey(sites, z, batch, variance, density)
            rss[batch.pieces, : table.shape[1]], rank[batch.pieces] = table, batch.rank
        was_cut = cut > 0
        generations.append((start, stop, level, rss, rank, was_cut))
        edges = np.array([start, start + cut, stop]).T[was_cut]
        start, stop = edges[:, :2].ravel(), edges[:, 1:].ravel()
    return Tree(*map(np.concatenate, zip(*generations, strict=True)))


def _survey(
    sites: Sites, z: Array, batch: Batch, variance: Array, density: float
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
    enough = degree + 1 >= np.minimum(density * size, rank)[:, None]
    rss = np.where(allowed & enough, squares, np.inf)
    cost = _costs(rss, variance)
    terms = cost.argmin(axis=1) + 1
    if sites.n < 8:
        return rss, np.zeros_like(size)

    # A polynomial can mimic a step, so steps are tried beside each degree up to the best.
    most = np.clip(size // 3, 1, terms)
    k, root = most.max(), sites.root[rows] * inside
    rest += (basis[..., k:] @ coefficients[:, k:, None])[..., 0]
    gains = _step_gains(rest, basis[..., :k], coefficients[:, :k], root)
    base = _costs(squares[:, :k], variance)
    base[degree[:k] >= most[:, None]] = np.inf
    base -= base.min(axis=1, keepdims=True)
    gain = (gains / variance[:, None, None] - base[..., None]).max(axis=1)
    before = np.arange(1, rows.shape[1] + 1)
    after = size[:, None] - before
    gain *= (before >= 2) & (after >= 2)
    cut = (gain * np.sqrt(abs(before * after))).argmax(axis=1) + 1  # leaning to the middle
    step, left = gain.max(axis=1), size - terms
    poor = cost.min(axis=1) - TERM_COST * terms > left + 3 * np.sqrt(2 * left)
    busy = terms >= np.maximum(BUSY, density * size + 3)
    return rss, cut * ((step > 0) & (poor | busy | (step > STEP)))


BUSY = 9
STEP = 12


def _step_gains(rest: Array, basis: Array, coefficients: Array, root: Array) -> Array:
    """Return the sum of squares that a step would save, by (piece, degree, position)."""
    overlap = np.cumsum(basis.transpose(0, 2, 1) * root[:, None], axis=2)
    fitted = np.tri(basis.shape[2])  # row k marks the polynomials in a fit of degree k
    missed = (
        np.cumsum(rest * root, axis=1)[:, None] + (1 - fitted) * coefficients[:, None] @ overlap
    )
    novelty = np.cumsum(root**2, axis=1)[:, None] - fitted @ overlap**2
    return missed**2 / np.maximum(novelty, 1e-6)


def _prune(tree: Tree, costs: Array) -> tuple[Indices, float]:
    """Return the leaves of the cheapest subtree, and the price of its cuts."""
    parents = np.flatnonzero(tree.was_cut).tolist()
    roots = len(costs) - 2 * len(parents)
    families = list(zip(parents, range(roots, len(costs), 2), strict=True))
    best, prices = costs.tolist(), (CUT_COST + np.log(tree.stop - tree.start)).tolist()
    for parent, child in reversed(families):
        best[parent] = min(best[parent], best[child] + best[child + 1] + prices[parent])
    leaf, price = np.arange(len(costs)) < roots, 0.0
    for parent, child in families:
        if leaf[parent] and best[parent] < costs[parent]:
            leaf[parent], leaf[child : child + 2] = False, True
            price += prices[parent]
    return np.flatnonzero(leaf), price


def _shares(cost: Array, rank: Indices) -> Array:
    """Average over the degrees: a polynomial's share is the weight of the fits that include it."""
    weights = np.exp((cost.min(axis=1, keepdims=True) - cost) / TEMPERATURE)
    signal = weights[:, ::-1].cumsum(axis=1)[:, ::-1]
    signal = signal / signal[:, :1]
    # A curved fit takes one term more than it seems to need, since that term is rarely all noise.
    signal[:, 3:] = signal[:, 2:-1].copy()
    signal *= (signal > 0.05) & (np.arange(cost.shape[1]) < rank[:, None])
    return signal[:, : signal.any(axis=0).sum()]
