"""Choose the pieces among a tree's nodes, and how much of each polynomial to take for signal."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from varest._common import Array, Indices
from varest.adaptive.pilot import Noise
from varest.adaptive.polynomials import Polynomials
from varest.adaptive.sites import Sites
from varest.adaptive.tree import Rules, Tree, grow

CUT_COST = 7.0  # in units of the variance, plus the log of the number of places to choose from
TEMPERATURE = 3.0  # degrees are averaged with weights exp(-cost / TEMPERATURE)
CAUTION = 1.3  # a pilot variance that is too low does more harm than one too high


class Choice(NamedTuple):
    """The chosen pieces, and how well they fit."""

    pieces: Polynomials
    shares: Array  # (piece, degree), falling from 1 to 0
    variance: float
    cost: float


def choose(
    sites: Sites, z: Array, noise: Noise, roots: Polynomials, rules: Rules, spent: int
) -> Choice:
    """Grow a tree, then prune it and re-estimate the variance in turn; `spent` terms are cycles."""
    n, variance = sites.n - spent, noise.variance
    while True:
        variance = assumed = CAUTION * variance
        tree = grow(sites, z, variance, noise.level, roots, rules)
        for _ in range(3):
            leaves, degrees, price = _prune(tree, rules.costs(tree.rss, variance * tree.level))
            rss = tree.rss[leaves, degrees].sum() + noise.aside
            left = max(n - len(leaves) - degrees.sum(), 0)
            # Leaning high when few residuals are left keeps a short series from collapsing.
            variance = (rss + 5 * variance) / (left + 2)
        if variance > assumed / (2 * CAUTION):  # else the pilot was too high to show all the detail
            break
    cost = sites.n * np.log(rss) + rules.term_cost * (sites.n - left) + price
    while True:
        shares = _shares(tree.rss[leaves] / tree.level[leaves, None], degrees, noise, n, rules)
        if n - shares.sum() >= np.clip(n // 4, 1, 8) or len(leaves) == len(roots.start):
            return Choice(tree.nodes.select(leaves, shares.shape[1]), shares, variance, cost)
        variance *= 4  # too few residuals are left to estimate anything
        leaves, degrees, _ = _prune(tree, rules.costs(tree.rss, variance * tree.level))


def _prune(tree: Tree, table: Array) -> tuple[Indices, Indices, float]:
    """Return the leaves of the cheapest subtree, their degrees, and the price of its cuts."""
    costs = table.min(axis=1)
    roots = len(costs) - 2 * len(tree.parents)
    families = list(zip(tree.parents.tolist(), range(roots, len(costs), 2), strict=True))
    best, prices = costs.tolist(), (CUT_COST + np.log(tree.nodes.stop - tree.nodes.start)).tolist()
    for parent, child in reversed(families):
        best[parent] = min(best[parent], best[child] + best[child + 1] + prices[parent])
    leaf, price = np.arange(len(costs)) < roots, 0.0
    for parent, child in families:
        if leaf[parent] and best[parent] < costs[parent]:
            leaf[parent], leaf[child : child + 2] = False, True
            price += prices[parent]
    return np.flatnonzero(leaf), table[leaf].argmin(axis=1), price


def _shares(rss: Array, degrees: Indices, noise: Noise, n: int, rules: Rules) -> Array:
    """Average over each piece's degree: a term's share is the weight of the fits that have it."""
    own = np.take_along_axis(rss, degrees[:, None], axis=1)
    total = rss + np.maximum(own.sum() - own, 0) + noise.aside
    # The whole fit's cost, with the variance unknown, if this piece alone changed its degree.
    terms = np.arange(rss.shape[1]) - degrees[:, None] + (degrees + 1).sum()
    left = np.maximum(n - terms, 0.1)
    cost = n * np.log(total / left) + (rules.term_cost - 1) * terms * np.sqrt(n / left)
    weights = np.exp((cost.min(axis=1, keepdims=True) - cost) / TEMPERATURE)
    shares = weights[:, ::-1].cumsum(axis=1)[:, ::-1]
    shares = shares / shares[:, :1]
    shares[:, rules.spare_from :] = shares[:, rules.spare_from - 1 : -1].copy()
    possible = np.isfinite(rss)[:, ::-1].cumsum(axis=1)[:, ::-1] > 0
    shares *= possible & (shares > 0.05)
    return shares[:, : shares.any(axis=0).sum()]
