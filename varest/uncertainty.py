"""Standard errors and intervals, from a form's variance (11) and an estimated kurtosis."""

from __future__ import annotations

from typing import Any

import numpy as np

from varest._common import Array, dot, positive_number
from varest.forms import Form
from varest.sample import Sample


def noise(sample: Sample, form: Form, fitted: Array | None) -> tuple[Array, Array]:
    """Return one series' residuals from the fit behind `estimate`, and their relative variances.

    Differences would blur each error with its neighbours, and take jumps in g for heavy tails.
    A spike that `robust=True` dropped has residual 0 and variance 0.
    """
    from varest.adaptive.form import AdaptiveForm

    if not isinstance(form, AdaptiveForm) or fitted is None:
        form, fitted = sample.pilot.form, sample.pilot.fitted
    variances = np.maximum(form.diagonal, 0) * form.degrees_of_freedom
    return (sample.y - fitted) * (variances > 0), variances


def relative_errors(sample: Sample, form: Form, fitted: Array | None) -> Array:
    """Return for each series the estimate's sd as a fraction of the variance, and a cautious one.

    A sample with few large errors understates the variance and the kurtosis together, so intervals
    use the second value, for which the kurtosis is raised by its own standard error.
    """
    kurtoses = np.array([_kurtosis(*noise(series, form, fitted)) for series in sample.split()])
    return np.sqrt(form.noise_variance(kurtoses, exact=False))


def interval_factors(relative_error: Any, confidence_level: float) -> tuple[Any, Any]:
    """Return the multiples of the estimate at which its interval ends."""
    from scipy.special import chdtri

    if positive_number("confidence_level", confidence_level) >= 1:
        raise ValueError(f"confidence_level must lie between 0 and 1; got {confidence_level}.")
    # Satterthwaite: a chi-squared variable with the estimate's mean and variance.
    degrees, tail = 2 / relative_error**2, (1 - confidence_level) / 2
    low, high = (degrees / chdtri(degrees, p) for p in (tail, 1 - tail))
    return (float(low), float(high)) if np.ndim(low) == 0 else (low, high)


def _kurtosis(residuals: Array, variances: Array) -> tuple[float, float]:
    """Estimate the errors' kurtosis, and the same plus one standard error."""
    largest, degrees = np.abs(residuals).max(), variances.sum()
    if largest == 0 or degrees < 4:
        return 3, 3  # too little to tell from normal errors
    squares = (residuals / largest) ** 2
    squares *= degrees / squares.sum()
    fourth, shares = squares**2, variances**2
    # A residual of relative variance m has fourth moment about 3 m^2 + (kurtosis - 3) m^4.
    weight = dot(shares, shares)
    kurtosis = max(3 + (fourth.sum() * (1 + 2 / degrees) - 3 * shares.sum()) / weight, 1.2)
    influence = fourth - 2 * fourth.sum() / degrees * squares
    error = influence.std() * np.sqrt(len(squares)) / weight
    return kurtosis, kurtosis + max(error, np.sqrt(12 / degrees))
