"""The search for a model of one section: pieces, cycles, and then whatever is still left."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from varest._common import Array, dot
from varest.adaptive.cycles import find_cycles
from varest.adaptive.pilot import Noise, gauge
from varest.adaptive.pruning import choose
from varest.adaptive.residuals import Residuals
from varest.adaptive.sites import Sites
from varest.adaptive.spectrum import cumulative_spectrum, leftover_signal
from varest.adaptive.tree import Rules, plant

# A short series must save residuals. A long one has plenty, but must not fit noise: the small bias
# of doing so is the same in every piece, while the standard error shrinks.
SHORT = Rules(most_terms=24, term_cost=3, spare_from=3)
LONG = Rules(most_terms=12, term_cost=7, spare_from=1)
LONG_FROM = 4096  # sites


class Model(NamedTuple):
    """A candidate: its residual map, and how well it does."""

    residuals: Residuals
    cycles: Array  # their sum at each site
    rest: Array
    variance: float
    cost: float


def search(sites: Sites, z: Array, noise: Noise) -> tuple[Residuals, Array, Array]:
    """Return the residual map, the sites' residuals, and their spectrum before any refit."""
    rules = SHORT if len(sites) < LONG_FROM else LONG
    rules = rules._replace(most_terms=min(rules.most_terms, sites.n - max(sites.n // 4, 1)))
    if 2 < sites.n < 16:  # too few points to rule out a slope
        rules = rules._replace(density=1.5 / len(sites))
    roots = plant(sites, rules)

    def model(frequencies: list[float], cycles: Array) -> Model:
        spent = 4 * len(frequencies)
        pieces, shares, variance, cost = choose(sites, z - cycles, noise, roots, rules, spent)
        residuals = Residuals(sites, pieces, shares, frequencies)
        return Model(residuals, cycles, residuals(z), variance, cost)

    def cheaper(*models: Model) -> Model:
        return min(models, key=lambda each: each.cost)

    # Strong cycles show beside a stiff trend; faint ones may need the jumps and peaks gone first.
    count, margin = len(roots.start), rules.term_cost + 0.5
    stiff = Residuals(sites, roots.select(np.arange(count), 3), np.ones((count, 3)), [])
    rest = stiff(z)
    frequencies, cycles = find_cycles(stiff, rest, noise.variance, margin)
    best = model(frequencies, cycles)
    plain_cycle = len(frequencies) == 1 and len(best.residuals.shares) == count > 1
    if frequencies and not plain_cycle:  # a saw-tooth has cycles too, but pieces suit it better
        best = cheaper(best, model([], 0 * z))
    if not best.residuals.frequencies and dot(best.rest, best.rest) < 0.98 * dot(rest, rest):
        frequencies, cycles = find_cycles(best.residuals, best.rest, best.variance, margin)
        if frequencies:
            best = cheaper(best, model(frequencies, cycles))

    # A fast, strong signal passes for local noise in the first look, but not once it is fitted.
    while noise.level.max() > 8 and (noise.level > 3 * (level := gauge(sites, best.rest)[1])).any():
        noise = noise._replace(level=np.minimum(level, noise.level))
        best = model(best.residuals.frequencies, best.cycles)

    def examine() -> tuple[Array, Array]:
        """Return the residuals with the spikes put back, and their spectrum."""
        rest = best.residuals(z + noise.spikes) if noise.spikes.any() else best.rest
        return rest, cumulative_spectrum(best.residuals, rest, noise.within)

    # Signal too faint to notice in any one piece still adds up over all of them.
    rest, spectrum = examine()
    first = spectrum
    for _ in range(2):
        if not (frequency := leftover_signal(spectrum)):
            break
        rules = rules._replace(density=min(max(1.3 * frequency, 1.4 * rules.density), 0.6))
        roots, noise = plant(sites, rules), noise._replace(variance=best.variance)
        best = model(best.residuals.frequencies, best.cycles)
        rest, spectrum = examine()
    return best.residuals, rest, first
