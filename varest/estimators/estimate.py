"""The recommended estimator, which has nothing to tune. It goes beyond the paper."""

from __future__ import annotations

from typing import Any

from varest import adaptive
from varest._common import one_of
from varest.result import Fit, Result, run
from varest.sample import Sample


def estimate(x: Any = None, y: Any = None, *, robust: bool = False) -> Result:
    """Estimate the error variance, with weights that the data choose."""
    one_of("robust", robust, (False, True))

    def choose(sample: Sample) -> Fit:
        sample.require(3, "estimate")
        fit = (adaptive.fit_without_spikes if robust else adaptive.fit)(sample.x, sample.y)
        return Fit(fit.form, {}, fit.fitted, fit.variance)

    return run("estimate", x, y, choose, automatic=True)
