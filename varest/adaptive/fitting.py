"""Fit a whole series, a section at a time, with or without its spikes."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from varest._common import Array, Indices, dot
from varest.adaptive.form import AdaptiveForm, Section
from varest.adaptive.peaks import find_peaks
from varest.adaptive.pilot import ROUNDING, first_look
from varest.adaptive.polynomials import even_pieces
from varest.adaptive.search import search
from varest.adaptive.sites import Sites

SECTION = 32_768  # rows fitted together, which keeps time and memory linear in n
NOISELESS = 1e-11  # of the range of y; smaller residuals are rounding errors


class AdaptiveFit(NamedTuple):
    """The estimate, with what is needed to describe it and to check it."""

    form: AdaptiveForm
    variance: float
    fitted: Array  # at the sorted x
    spectrum: Array  # of the residuals, in arbitrary units
    n: int  # the points used, which leaves out any spikes that were dropped


class Trial(NamedTuple):
    """A model of some rows, and their residuals."""

    section: Section
    rest: Array
    rss: float
    trace: float
    spectrum: Array


def fit(x: Array, y: Array) -> AdaptiveFit:
    """Fit one finite series of at least two points, on sorted x. It never warns."""
    starts = np.searchsorted(x, x[even_pieces(len(x), SECTION)[0]])  # ties stay together
    edges = [*starts[np.diff(starts, prepend=-SECTION) > SECTION // 4].tolist(), len(x)]
    scale = float(np.ptp(y)) or 1.0
    trials = [_fit_section(x, y, scale, slice(*ends)) for ends in pairwise(edges)]
    fitted = y.copy()  # a peak that was left out stands for itself
    for trial in trials:
        fitted[trial.section.rows] -= scale * trial.rest
    rss = sum(trial.rss for trial in trials)
    trace = sum(trial.trace for trial in trials)
    form = AdaptiveForm(x, [trial.section for trial in trials], trace)
    spectrum = np.sum([trial.spectrum for trial in trials], axis=0)
    return AdaptiveFit(form, rss / trace * scale * scale, fitted, spectrum, len(x))


def _fit_section(x: Array, y: Array, scale: float, rows: slice | Indices) -> Trial:
    """Fit the rows; if they have narrow peaks, try also without those, and keep the better fit."""
    trials, n = [], len(x[rows])
    while True:
        sites, values = Sites(x[rows]), (y[rows] - y[rows].min()) / scale
        z, noise = first_look(sites, values)
        residuals, rest, spectrum = search(sites, z, noise)
        start, stop, _ = residuals.pieces
        section = Section(rows, start, stop, residuals.shares, residuals.frequencies)
        rest = sites.deviations(values) + sites.spread(rest)
        trials.append(Trial(section, rest, float(dot(rest, rest)), residuals.trace, spectrum))
        if len(trials) == 2 or not 0 < (peaks := find_peaks(sites, z, noise)).mean() < 0.45:
            break
        rows = np.r_[rows][~np.repeat(peaks, sites.count)]
    # Leaving out high points lowers the variance a little by chance, so it must do clearly better.
    costs = [n * np.log(each.rss / each.trace + ROUNDING) - each.trace for each in trials]
    best = trials[-1] if costs[-1] + 8 < costs[0] else trials[0]
    return best._replace(spectrum=trials[0].spectrum)  # trimming would also trim any correlation


def fit_without_spikes(x: Array, y: Array) -> AdaptiveFit:
    """Fit, drop the points that normal errors would not reach, and repeat until there are none."""
    n = len(x)
    # The cut-off grows with n, so it trims ever less of a normal law and needs no correction.
    cutoff = max(4, np.sqrt(2 * np.log(n)))
    resolution = np.diff(np.unique(y)).min(initial=np.ptp(y))
    kept = np.arange(n)
    while True:
        result = fit(x[kept], y[kept])
        variances = result.form.diagonal * result.form.degrees_of_freedom
        distance = abs(y[kept] - result.fitted)
        size = distance / np.sqrt(np.maximum(variances, 0.05))
        sd = np.quantile(size[variances > 0], 0.8) / 1.2816  # that quantile for a normal variable
        # The largest go first, because they drag the fit away from their neighbours.
        spikes = size > max(cutoff * sd, size.max() / 5)
        spikes &= distance > max(1.5 * resolution, NOISELESS * np.ptp(y[kept]))  # not rounding
        if not spikes.any() or len(kept) < 0.75 * n:
            break
        kept = kept[~spikes]
    sections = [section._replace(rows=kept[section.rows]) for section in result.form.sections]
    fitted = np.interp(x, x[kept], result.fitted)
    form = AdaptiveForm(x, sections, result.form.degrees_of_freedom)
    return result._replace(form=form, fitted=fitted)
