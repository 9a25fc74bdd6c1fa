"""Fit a whole series, a section at a time, with or without its spikes."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from varest._common import Array, dot
from varest.adaptive.form import AdaptiveForm, Section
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


def fit(x: Array, y: Array) -> AdaptiveFit:
    """Fit one finite series of at least two points, on sorted x. It never warns."""
    starts = np.searchsorted(x, x[even_pieces(len(x), SECTION)[0]])  # ties stay together
    edges = [*starts[np.diff(starts, prepend=-SECTION) > SECTION // 4].tolist(), len(x)]
    scale = float(np.ptp(y)) or 1.0
    fitted, sections, spectra = np.empty(len(x)), [], []
    rss = trace = 0.0
    for rows in (slice(*ends) for ends in pairwise(edges)):
        sites, values = Sites(x[rows]), (y[rows] - y[rows].min()) / scale
        residuals, rest, spectrum = search(sites, values)
        rest = sites.deviations(values) + sites.spread(rest)
        fitted[rows] = y[rows] - scale * rest
        rss, trace = rss + float(dot(rest, rest)), trace + residuals.trace
        start, stop, _ = residuals.pieces
        sections.append(Section(rows, start, stop, residuals.shares, residuals.frequencies))
        spectra.append(spectrum)
    form, spectrum = AdaptiveForm(x, sections, trace), np.sum(spectra, axis=0)
    return AdaptiveFit(form, rss / trace * scale * scale, fitted, spectrum, len(x))


def fit_without_spikes(x: Array, y: Array) -> AdaptiveFit:
    """Fit, drop the points that normal errors would not reach, and repeat until there are none."""
    n = len(x)
    # The cut-off grows with n, so it trims ever less of a normal law and needs no correction.
    cutoff = max(4, np.sqrt(2 * np.log(n)))
    resolution = np.diff(np.unique(y)).min(initial=np.ptp(y))
    kept = np.arange(n)
    while True:
        result = fit(x[kept], y[kept])
        spread = np.sqrt(np.maximum(result.form.diagonal * result.form.degrees_of_freedom, 0.05))
        distance = abs(y[kept] - result.fitted)
        size = distance / spread
        sd = np.quantile(size, 0.8) / 1.2816  # the same quantile for a standard normal variable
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
