"""The residuals' spectrum is flat if they are independent errors. Two tests of that."""

from __future__ import annotations

import numpy as np

from varest._common import Array, dot
from varest.adaptive.residuals import Residuals

# The bands' upper edges, as fractions of the highest frequency.
EDGES = np.concatenate([0.25 * 0.7 ** np.arange(11, 0, -1), np.linspace(0.25, 1, 13)])
EVIDENCE = 12  # twice the log of a likelihood ratio; one test passes it by chance once in 2,000
CORRELATIONS = np.arange(-19, 20) / 20


def cumulative_spectrum(residuals: Residuals, rest: Array, within: float) -> Array:
    """Return sums of squares, and below them their degrees of freedom: up to each edge, and all."""
    from scipy.fft import dct, next_fast_len

    length = next_fast_len(len(rest), real=True)
    below = np.ceil(EDGES * length).astype(np.intp)
    squares = np.cumsum(dct(rest, n=length, norm="ortho") ** 2)[below - 1]
    room = (below / length)[:, None] * (residuals.pieces.stop - residuals.pieces.start)
    # Of p polynomials, about this many oscillate slower than a cosine of `room` half-periods.
    p = residuals.shares.sum(axis=1)
    taken = np.minimum(room, p - 0.21 * p**2 / np.maximum(room, 0.64 * p))
    degrees = (room - taken).sum(axis=1)
    spectrum = np.array([[*squares, squares[-1] + within], [*degrees, residuals.trace]])
    # Residuals that are large together, as under unequal variances, count as fewer.
    power = rest**2 / (squares[-1] or 1)
    return spectrum / max(len(rest) * dot(power[1:], power[:-1]), 1)


def leftover_signal(spectrum: Array) -> float:
    """Return the frequency up to which the residuals clearly hold more than noise, or 0."""
    (squares, degrees), (rss, trace) = spectrum[:, :-1], spectrum[:, -1]
    usable = (EDGES <= 0.5) & (degrees > 2) & (degrees < trace - 2) & (squares < rss)
    squares, degrees = squares[usable], degrees[usable]
    low = np.maximum(squares / degrees / (rss / trace), 1)
    high = np.minimum((rss - squares) / (trace - degrees) / (rss / trace), 1)
    evidence = -degrees * np.log(low) - (trace - degrees) * np.log(high)
    return float(EDGES[usable][evidence.argmax()]) if (evidence > EVIDENCE).any() else 0.0


def serial_correlation(spectrum: Array) -> float:
    """Return the correlation of the AR(1) law that best fits the spectrum, or 0 if none is clear.

    This is Whittle's likelihood, less the slow bands, where signal and correlation look alike, and
    less any band that the fit has thinned.
    """
    squares, degrees = np.diff(spectrum[:, :-1])
    filled = degrees / np.diff(EDGES)
    usable = (EDGES[:-1] > 0.17) & (filled > 0.7 * filled[-1]) & (squares > 0)
    if not usable.any():
        return 0.0
    squares, degrees = squares[usable] / squares[usable].sum(), degrees[usable]
    angle, rho = np.pi * (EDGES[:-1] + EDGES[1:])[usable] / 2, CORRELATIONS[:, None]
    precision = 1 + rho**2 - 2 * rho * np.cos(angle)
    evidence = np.log(precision) @ degrees - degrees.sum() * np.log(precision @ squares)
    return float(CORRELATIONS[evidence.argmax()]) if evidence.max() > EVIDENCE else 0.0
