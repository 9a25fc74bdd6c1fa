"""Say when the data contradict the model of independent errors around a resolved mean."""

from __future__ import annotations

import numpy as np

from varest._common import Array, dot
from varest.adaptive.fitting import NOISELESS, AdaptiveFit
from varest.adaptive.pilot import squared_differences
from varest.adaptive.residuals import waves
from varest.adaptive.sites import Sites
from varest.adaptive.spectrum import serial_correlation

FEWEST = 30  # points; fewer cannot contradict anything
RUN = 48  # sites in which residuals are tested for a local pattern


def doubt(y: Array, fit: AdaptiveFit) -> str | None:
    """Return what looks wrong, with the measured value and what to do; None if nothing does."""
    if len(y) < FEWEST or fit.variance**0.5 <= NOISELESS * np.ptp(y):
        return None
    rho = serial_correlation(fit.spectrum)
    if abs(rho) >= 0.15:
        return (
            f"The errors look serially correlated (lag-1 correlation about {rho:.2f}), or the "
            "signal is too fast for the sampling. The estimate and its interval assume independent "
            f"errors, and {'are too low' if rho > 0 else 'may be wrong'} for these. "
            "Thin the series, as in y[::5], until the estimate settles, or fit a time-series model."
        )
    if symptom := _too_fast(y, fit):
        return (
            f"The signal looks too fast for the sampling: {symptom}. What the points cannot "
            "resolve counts as noise, so the estimate may be too high. Sample more densely, repeat "
            "some x, or subtract the known part of the signal; result.plot() shows where."
        )
    return None


def _too_fast(y: Array, fit: AdaptiveFit) -> str | None:
    x, (rows, start, _, _, frequencies) = fit.form.x, fit.form.sections[len(fit.form.sections) // 2]
    if (taken := 1 - fit.form.degrees_of_freedom / fit.n) > 0.5:
        return f"the fit took {taken:.0%} of the degrees of freedom"
    # The other tests need no more data than the middle section holds.
    sites = Sites(x[rows])
    if frequencies and (period := sites.n / frequencies[0]) < 3.9:
        # Differences keep the trend out of the amplitude. A faint cycle may be chance.
        wave = np.diff(waves(sites, frequencies[0])[:2])
        overlap = wave @ np.diff(sites.gather(fit.fitted[rows]))
        if 2 * np.hypot(*overlap) / np.sum(wave**2) > fit.variance**0.5:
            return f"its strongest cycle has only {period:.1f} points to a period"
    if len(start) > 3 and (length := sites.n / len(start)) < 12:
        return f"the fit had to start afresh every {length:.0f} points"
    if len(sites) < max(FEWEST, sites.n / 2):
        return None
    rest = sites.gather(y[rows] - fit.fitted[rows]) / np.ptp(y)
    if not rest.any():
        return None
    # Each test is scaled by the residuals' own tails, so that outliers do not set it off.
    squares, close = rest**2, squared_differences(sites, rest)
    chance = np.sqrt(dot(squares, squares)) / squares.sum()
    if squares.mean() > close.mean() * max(1.25, np.exp(3.5 * chance)) > 0:
        ratio = squares.mean() / close.mean()
        return f"the residuals' variance is {ratio:.1f} times that between close neighbours"
    runs = rest[: len(rest) // RUN * RUN].reshape(-1, RUN)
    products = runs[:, 1:] * runs[:, :-1]
    pattern = abs(products.sum(axis=1))
    clear = pattern > np.maximum(4.5 * np.sqrt(dot(products, products)), RUN * squares.mean() / 2)
    if clear.any():
        run = (pattern * clear).argmax()
        rho = products[run].sum() / dot(runs[run], runs[run])
        return f"in one stretch, neighbouring residuals have correlation {rho:.2f}"
    return None
