"""Three panels that show whether to trust an estimate."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from varest import uncertainty
from varest._common import Array, Indices
from varest.estimators.difference import rice
from varest.sample import Sample

if TYPE_CHECKING:
    from varest.result import Fit, Result

MOST_POINTS = 6000  # drawn in the first panel
MOST_LAGS = 12
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "0.45"


def draw(result: Result, sample: Sample, fit: Fit, ax: Any) -> tuple[Axes, Axes, Axes]:
    """Draw the panels of `Result.plot`."""
    data, lags, local = _panels(ax)
    residuals, variances = uncertainty.noise(sample, fit.form, fit.fitted)
    low, high = result.confidence_interval()
    _draw_data(data, sample, fit.fitted)
    data.set_title(f"{result.method}: sd {result.sd:.4g}, n = {result.n:,}")
    _draw_band(lags, result.variance, low, high)
    _draw_lags(lags, sample, residuals, variances)
    _draw_band(local, result.sd, np.sqrt(low), np.sqrt(high))
    _draw_local_level(local, sample, residuals, variances)
    if isinstance(sample.source.x_origin, np.datetime64):
        for axes in data, local:
            locator = AutoDateLocator(minticks=3, maxticks=7)
            axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    return data, lags, local


def _panels(ax: Any) -> list[Axes]:
    if ax is not None and not isinstance(ax, Axes):
        if np.size(ax) != 3:
            raise ValueError(f"ax must be one Axes or three; got {np.size(ax)}.")
        return list(np.ravel(ax))
    if ax is None:
        _, ax = plt.subplots(figsize=(6.4, 5.2), layout="constrained")
    figure, grid = ax.figure, ax.get_subplotspec().subgridspec(2, 2)
    ax.remove()
    return [figure.add_subplot(cell) for cell in (grid[0, :], grid[1, 0], grid[1, 1])]


def _draw_data(ax: Axes, sample: Sample, fitted: Array | None) -> None:
    shown = _rows_to_draw(sample.y)
    x, label = _positions(sample, sample.x[shown])
    size = np.clip(50 / np.sqrt(len(shown)), 1.5, 5)
    ax.plot(x, sample.y[shown] + sample.source.y_origin, ".", color=GREY, markersize=size)
    if fitted is not None:
        ax.plot(x, fitted[shown] + sample.source.y_origin, color=BLUE, linewidth=1, label="fit")
        ax.legend(loc="best", fontsize="small")
    ax.set(xlabel=label, ylabel="y")


def _draw_band(ax: Axes, estimate: float, low: float, high: float) -> None:
    if np.isfinite(estimate):
        ax.axhline(estimate, color=BLUE, linewidth=1, label="estimate")
    if np.isfinite(low):
        ax.axhspan(low, high, color=BLUE, alpha=0.15, linewidth=0)


def _draw_lags(ax: Axes, sample: Sample, residuals: Array, variances: Array) -> None:
    """Independent errors give a level row of residual estimates; g makes those of y climb."""
    lags = np.arange(1, min(MOST_LAGS, max(len(sample.x) // 3, 1)) + 1)
    kept = variances > 0
    of_y = [rice(sample.x, sample.y, lag=lag).variance for lag in lags.tolist()]
    scaled = residuals[kept] / np.sqrt(variances[kept].mean())
    of_residuals = [rice(sample.x[kept], scaled, lag=k).variance for k in lags[lags < len(scaled)]]
    ax.plot(lags[: len(of_residuals)], of_residuals, "o-", color=ORANGE, ms=3, label="residuals")
    bottom, top = min(ax.get_ylim()[0], 0), 2 * max(ax.get_ylim()[1], 0)
    ax.plot(lags, of_y, "s--", color=GREY, ms=3, label="y" if min(of_y) <= top else "y (off scale)")
    ax.set(xlabel="lag k", ylabel="lag-k estimate of variance", ylim=(bottom, top or None))
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.legend(loc="upper center", ncols=3, fontsize="x-small", handlelength=1.4, columnspacing=0.8)


def _draw_local_level(ax: Axes, sample: Sample, residuals: Array, variances: Array) -> None:
    """Show the sd in stretches of equal count, with bars of two standard errors."""
    x, n = sample.x, len(sample.x)
    count = int(np.clip(np.sqrt(n) / 2, 1, 30))
    starts = np.unique(x.searchsorted(x[np.arange(count) * n // count]))  # ties stay together
    sizes = np.diff(starts, append=n)
    degrees = np.maximum(np.add.reduceat(variances, starts), 0.5)
    sd = np.sqrt(np.add.reduceat(residuals**2, starts) / degrees)
    centres, label = _positions(sample, np.add.reduceat(x, starts) / sizes)
    ax.errorbar(centres, sd, sd * np.sqrt(2 / degrees), fmt="o", color=ORANGE, ms=3, linewidth=0.8)
    ax.set(xlabel=label, ylabel="local sd", ylim=(0, None))


def _rows_to_draw(y: Array) -> Indices:
    """Thin a long series at random, but keep both ends of its largest steps: jumps and spikes."""
    if len(y) <= MOST_POINTS:
        return np.arange(len(y))
    steps = np.argpartition(np.abs(np.diff(y)), -100)[-100:]
    return np.unique(np.r_[np.random.default_rng(0).choice(len(y), MOST_POINTS), steps, steps + 1])


def _positions(sample: Sample, x: Array) -> tuple[Any, str]:
    """Return x in the caller's terms, and its label. Matplotlib has no axis for durations."""
    given = sample.source.given_x(x)
    if given.dtype.kind == "m":
        return given / np.timedelta64(1, "s"), "x (seconds)"
    return given, "x"
