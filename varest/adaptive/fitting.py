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


class AdaptiveFit(NamedTuple):
    """The estimate, with what is needed to describe it and to check it."""

    form: AdaptiveForm
    variance: float
    fitted: Array  # at the sorted x
    sections: list[Section]
    degrees_of_freedom: float  # of the residuals
    spectrum: Array  # of the residuals, in arbitrary units


def fit(x: Array, y: Array) -> AdaptiveFit:
    """Fit one finite series of at least two points, on sorted x. It never warns."""
    starts = np.searchsorted(x, x[even_pieces(len(x), SECTION)[0]])  # ties stay together
    edges = [0, *np.unique(starts[starts > 1]).tolist(), len(x)]
    scale = float(np.ptp(y)) or 1.0
    fitted, sections, spectra = np.empty(len(x)), [], []
    rss = trace = 0.0
    for rows in (slice(*ends) for ends in pairwise(edges)):
        sites, values = Sites(x[rows]), (y[rows] - y[rows].min()) / scale
        residuals, spectrum = search(sites, values)
        z = sites.gather(values)
        rest = values - sites.spread(z) + sites.spread(residuals(z))
        fitted[rows] = y[rows] - scale * rest
        rss, trace = rss + float(dot(rest, rest)), trace + residuals.trace
        sections.append(Section(rows, residuals.pieces, list(residuals.frequencies)))
        spectra.append(spectrum)
    form = AdaptiveForm(x, sections, trace)
    return AdaptiveFit(form, rss / trace * scale * scale, fitted, sections, trace, sum(spectra))


def fit_without_spikes(x: Array, y: Array) -> AdaptiveFit:
    """Fit, drop the points that normal errors would not reach, and repeat until there are none."""
    n = len(x)
    # The cut-off grows with n, so it trims ever less of a normal law and needs no correction.
    cutoff = max(4, np.sqrt(2 * np.log(n)))
    steps = np.diff(np.unique(y))
    resolution = steps.min() if len(steps) > 1 else 0.0  # one step of rounded data is no spike
    kept = np.arange(n)
    while True:
        result = fit(x[kept], y[kept])
        spread = np.sqrt(np.maximum(result.form.diagonal * result.degrees_of_freedom, 0.05))
        size = abs(y[kept] - result.fitted)
        sd = np.quantile(size / spread, 0.8) / 1.2816
        spikes = size > np.maximum(cutoff * sd * spread, 1.5 * resolution)
        if not spikes.any() or len(kept) < 0.75 * n:
            break
        kept = kept[~spikes]
    sections = [section._replace(rows=kept[section.rows]) for section in result.sections]
    fitted = np.interp(x, x[kept], result.fitted)
    form = AdaptiveForm(x, sections, result.degrees_of_freedom)
    return result._replace(form=form, fitted=fitted, sections=sections)
