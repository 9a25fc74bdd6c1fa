"""The residuals' spectrum is flat if they are independent errors. Two ways in which it may not be."""

from __future__ import annotations

import numpy as np
import scipy

from varest._common import Array
from varest.adaptive.partition import Pieces

# The bands' upper edges, as fractions of the highest frequency.
EDGES = np.concatenate([0.25 * 0.7 ** np.arange(11, 0, -1), np.linspace(0.25, 1, 13)])
CORRELATIONS = np.linspace(-0.95, 0.95, 39)


def cumulative_spectrum(rest: Array, pieces: Pieces) -> Array:
    """Return the sum of squares below each edge, and (second row) its degrees of freedom."""
    length = scipy.fft.next_fast_len(len(rest), real=True)
    below = np.ceil(EDGES * length).astype(np.intp)
    squares = np.cumsum(scipy.fft.dct(rest, n=length, norm="ortho") ** 2)[below - 1]
    room = (below / length)[:, None] * (pieces.stop - pieces.start)
    # Of p polynomials, about this many oscillate slower than a cosine of `room` half-periods.
    p = pieces.signal.sum(axis=1)
    taken = np.minimum(room, p - 0.21 * p**2 / np.maximum(room, 0.64 * p))
    return np.array([squares, (room - taken).sum(axis=1)])


def leftover_signal(spectrum: Array, rss: float, trace: float) -> float:
    """Return the frequency up to which the residuals clearly hold more than noise, or 0."""
    usable = (EDGES <= 0.5) & (spectrum[1] > 2) & (spectrum[1] < trace - 2) & (spectrum[0] < rss)
    squares, degrees = spectrum[:, usable]
    low = np.maximum(squares / degrees / (rss / trace), 1)
    high = np.minimum((rss - squares) / (trace - degrees) / (rss / trace), 1)
    evidence = -degrees * np.log(low) - (trace - degrees) * np.log(high)  # twice the log-likelihood
    return float(EDGES[usable][evidence.argmax()]) if (evidence > GUARD).any() else 0.0


GUARD = 12


def serial_correlation(spectrum: Array) -> tuple[float, float]:
    """Fit an AR(1) spectrum by Whittle's likelihood; return its correlation and the evidence.

    Slow bands, where signal and correlation look alike, are left out.
    """
    squares, degrees = np.diff(spectrum)
    usable = (EDGES[:-1] >= 0.17) & (
        degrees > 0.7 * np.diff(EDGES) * degrees[-1] / np.diff(EDGES)[-1]
    )
    if not squares[usable].any():
        return 0.0, 0.0
    squares, degrees = squares[usable], degrees[usable]
    angle, rho = np.pi * (EDGES[:-1] + EDGES[1:])[usable] / 2, CORRELATIONS[:, None]
    precision = 1 + rho**2 - 2 * rho * np.cos(angle)
    evidence = np.log(precision) @ degrees - degrees.sum() * np.log(
        precision @ squares / squares.sum()
    )
    return float(CORRELATIONS[evidence.argmax()]), float(evidence.max())
