"""The recommended estimator, which has nothing to tune. It goes beyond the paper."""

from __future__ import annotations

import warnings
from typing import Any

from varest._common import VarestWarning, one_of
from varest.result import Fit, Result, run
from varest.sample import Sample


def estimate(x: Any = None, y: Any = None, *, robust: bool = False) -> Result:
    """Estimate the error variance, whatever the mean function: the call to use on your own data.

    The mean is fitted by polynomial pieces and sinusoids, as few as the data need, so jumps, narrow
    peaks and cycles do not leak into the estimate. The variance is the residual sum of squares over
    its degrees of freedom, a quadratic form (2) whose weights the data chose. It is never negative.
    If the errors' variance changes along x, the result is its average.

    Parameters
    ----------
    x, y : array_like
        The data, or y alone for equal spacing.
    robust : bool
        Whether to ignore isolated spikes: up to a tenth of the points, beyond 4 standard deviations
        (5.3 at n = 10^6). By default they count as variance. With normal errors the two agree.

    Returns
    -------
    Result
        Its ``fitted`` is the fitted mean, which may jump where two pieces meet. Its ``tuning`` has
        the numbers of pieces, cycles and dropped spikes, and the fit's degrees of freedom.

    Warns
    -----
    VarestWarning
        If the errors look serially correlated, or the signal too fast for the sampling.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.linspace(0, 1, 2000)
    >>> noise = np.random.default_rng(0).normal(scale=0.1, size=2000)
    >>> result = estimate(x, np.sin(100 * x) + 5 * (x > 0.3) + noise)
    >>> round(result.sd, 2)
    0.1
    """
    from varest import adaptive  # on first use, to keep `import varest` quick

    one_of("robust", robust, (False, True))
    doubts = []

    def choose(sample: Sample) -> Fit:
        sample.require(3, "estimate")
        fit = adaptive.fit_without_spikes(sample.x, sample.y) if robust else sample.pilot
        if doubt := adaptive.doubt(sample.y, fit):
            doubts.append((sample.columns, doubt))
        tuning = {
            "pieces": sum(len(section.start) for section in fit.form.sections),
            "cycles": max(len(section.frequencies) for section in fit.form.sections),
            "degrees_of_freedom": fit.n - fit.form.degrees_of_freedom,
        }
        if robust:
            tuning["spikes"] = len(sample.x) - fit.n
        return Fit(fit.form, tuning, fit.fitted, fit.variance)

    result = run("estimate", x, y, choose, automatic=True)
    if doubts:
        message = min(doubts)[1]
        if result.columns is not None:
            names = ", ".join(repr(result.columns[column]) for column, _ in sorted(doubts)[:5])
            message = (
                f"In {len(doubts)} of y's columns, starting with {names}. The first: {message}"
            )
        warnings.warn(message, VarestWarning, stacklevel=2)
    return result
