"""A first look by differences: how large the noise is, where it is larger, and which are spikes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from varest._common import Array, Indices, dot
from varest.adaptive.sites import Sites

ORDER = 4  # of the differences
MEDIAN_SQUARE = 0.455  # of a standard normal variable
# Sites that share a noise level, how much of it may be chance, and the most that is believed.
WINDOWS = (48, 0.6, np.inf), (16, 5, 30)
ROUNDING = 1e-24  # the least variance that can be told from zero, when |y| is at most 1


class Noise(NamedTuple):
    """What is known of the errors before any curve is fitted."""

    variance: float
    level: Array  # at each site, as a multiple of `variance`; 1 unless clearly more
    within: float  # the sum of squares within ties
    spikes: Array  # their heights; zero at other sites

    @property
    def aside(self) -> float:
        """The sum of squares that no curve may explain."""
        return self.within + float(dot(self.spikes, self.spikes))


def first_look(sites: Sites, y: Array) -> tuple[Array, Noise]:
    """Return the sites' values with their spikes levelled, and the noise."""
    z, m = sites.gather(y), len(sites)
    deviations = sites.deviations(y)
    within = float(dot(deviations, deviations)) + sites.n * ROUNDING
    typical, level = gauge(sites, z)
    weight = max(m - ORDER, 1) / 3  # overlapping differences repeat one another
    variance = (typical * weight + within) / (weight + sites.n - m)
    spikes = _spikes(sites, z / sites.root, np.sqrt(variance * level)) * sites.root
    variance += float(dot(spikes, spikes)) / sites.n
    return z - spikes, Noise(variance, level, within, spikes)


def gauge(sites: Sites, z: Array) -> tuple[float, Array]:
    """Return the typical squared difference, and the local level as a multiple of it."""
    squares = squared_differences(sites, z) if len(sites) > 1 else np.zeros(1)
    typical = max(_typical(squares), ROUNDING)
    return typical, _local_level(squares / typical, len(sites))


def squared_differences(sites: Sites, z: Array) -> Array:
    """Square the divided differences, each scaled to the variance of one error."""
    x, order = sites.x, min(ORDER, len(sites) - 1)
    count = len(x) - order
    # The floor keeps a product of gaps from underflowing.
    gaps = [np.maximum((x[k:] - x[:-k]) / (x[-1] - x[0]), 1e-35) for k in range(1, order + 1)]
    difference, norm = np.zeros(count), np.zeros(count)
    for j in range(order + 1):
        weight = (-1) ** j * sites.root[j : j + count]
        for i in {*range(order + 1)} - {j}:
            weight *= gaps[abs(i - j) - 1][min(i, j) : min(i, j) + count]
        weight = 1 / weight
        difference += weight * z[j : j + count]
        norm += weight * weight
    return difference**2 / norm


def _typical(squares: Array) -> float:
    """Average the squares, capping the few that jumps inflate."""
    mean = squares.mean()
    for _ in range(4):
        mean = np.minimum(squares, 6 * mean).mean()
    # On rounded data most differences are zero, so the median alone would not do.
    return float(min(mean, max(2 * _median(squares) / MEDIAN_SQUARE, mean / 100)))


def _local_level(squares: Array, m: int) -> Array:
    """Find the noisier stretches, whose noise would otherwise be fitted as if it were signal."""
    level = np.ones(m)
    for window, doubt, most in WINDOWS:
        if (count := len(squares) // window) > 1:
            width = len(squares) // count
            local = _median(squares[: count * width].reshape(count, width)) / MEDIAN_SQUARE
            centres = (np.arange(count) + 0.5) * width + ORDER / 2
            level = np.maximum(
                level, np.interp(np.arange(m), centres, np.minimum(local - doubt, most))
            )
    return level


def _spikes(sites: Sites, means: Array, sd: Array) -> Array:
    """Return the height of each lone point that leaves a line on which its neighbours stay."""
    x, m = sites.x, len(sites)
    heights = np.zeros(m)

    def off_line(at: slice | Indices, left: slice | Indices, right: slice | Indices) -> Array:
        share = (x[at] - x[left]) / (x[right] - x[left])
        return means[at] - means[left] - share * (means[right] - means[left])

    height = off_line(slice(2, -2), slice(1, -3), slice(3, -1))
    at = 2 + np.flatnonzero((abs(height) > 4.5 * sd[2:-2]) & (sites.count[2:-2] == 1))
    if not len(at):
        return heights
    size, sharp = abs(height[at - 2]), len(at)
    beside = np.maximum(*(abs(off_line(at + side, at - 2, at + 2)) for side in (-1, 1)))
    rises = np.sign(height[at - 2]) * (means[at] - means[[at - 1, at + 1]])  # a step rises once
    at = at[(beside < np.clip(3 * sd[at], size / 20, size / 3)) & (rises.min(axis=0) > size / 2)]
    # A spike makes three sharp turns. Among many more, a lone point is likelier a thin peak.
    if sharp > 5 * len(at) + 2:
        return heights
    # A point in a wide gap may be all that shows of a peak, unless spikes are plainly common.
    left, right = np.maximum(at - 8, 0), np.minimum(at + 8, m - 1)
    close = x[at + 1] - x[at - 1] < 3.5 * (x[right] - x[left]) / (right - left)
    if close.sum() < 3:
        at = at[close]
    heights[at] = height[at - 2]
    return heights


def _median(values: Array) -> Array:
    """Return the upper median along the last axis, several times quicker than np.median."""
    middle = values.shape[-1] // 2
    return np.partition(values, middle)[..., middle]
