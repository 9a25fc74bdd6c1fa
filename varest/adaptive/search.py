"""The search for a model of one section: pieces, then cycles, then whatever is still left."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from varest._common import Array, dot
from varest.adaptive.cycles import find_cycles
from varest.adaptive.partition import LONGEST, TERM_COST, Pieces, choose_pieces
from varest.adaptive.pilot import first_look
from varest.adaptive.polynomials import even_pieces
from varest.adaptive.residuals import Residuals
from varest.adaptive.sites import Sites
from varest.adaptive.spectrum import cumulative_spectrum, leftover_signal


class Model(NamedTuple):
    """A candidate: its residual map, and how well it does."""

    residuals: Residuals
    cycles: Array | float  # their sum at each site
    rest: Array
    variance: float
    cost: float


def search(sites: Sites, y: Array) -> tuple[Residuals, Array]:
    """Return the chosen residual map, and the spectrum that shows any serial correlation."""
    z, noise = first_look(sites, y)

    def model(frequencies: list[float], cycles: Array | float, density: float = 0) -> Model:
        pieces, variance, cost = choose_pieces(sites, z - cycles, noise, density)
        residuals = Residuals(sites, pieces, frequencies)
        cost += 4 * TERM_COST * len(frequencies)
        return Model(residuals, cycles, residuals(z), variance, cost)

    # Strong cycles show beside a stiff trend; faint ones may need the jumps and peaks gone first.
    start, stop = even_pieces(len(sites), LONGEST)
    stiff = Residuals(sites, Pieces(start, stop, np.ones((len(start), 3))))
    best = model(*find_cycles(stiff, stiff(z), noise.variance))
    if len(best.residuals.frequencies) > (len(best.residuals.pieces.start) == len(start)):
        best = min(best, model([], 0), key=lambda each: each.cost)  # a saw-tooth has cycles too
    if not best.residuals.frequencies:
        frequencies, cycles = find_cycles(best.residuals, best.rest, best.variance)
        if frequencies:
            best = min(best, model(frequencies, cycles), key=lambda each: each.cost)

    # Signal too faint to notice in any one piece still adds up over all of them.
    first = spectrum = cumulative_spectrum(best.rest, best.residuals.pieces)
    density = 0.0
    for _ in range(2):
        rss = float(dot(best.rest, best.rest)) + noise.aside
        frequency = leftover_signal(spectrum, rss, best.residuals.trace)
        if not frequency:
            break
        density = min(max(1.3 * frequency, 1.4 * density), 0.6)
        noise = noise._replace(variance=best.variance)
        best = model(list(best.residuals.frequencies), best.cycles, density)
        spectrum = cumulative_spectrum(best.rest, best.residuals.pieces)
    return best.residuals, first
