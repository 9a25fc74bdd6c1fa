"""Standard errors and intervals, from a form's variance (11) and an estimated kurtosis."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy

from varest._common import Array, dot, positive_number
from varest.forms import Form
from varest.sample import Sample


def relative_error(sample: Sample, form: Form, fitted: Array | None) -> Array:
    """Return the estimate's standard deviation as a fraction of the variance."""
    residuals = form.apply(sample.y)
    squares = residuals**2
    kurtosis = form.n * dot(squares, squares) / np.maximum(squares.sum(axis=-1) ** 2, 1e-300)
    return np.sqrt(form.noise_variance(np.maximum(kurtosis, 3), exact=False))


def interval_factors(relative_error: Any, confidence_level: float) -> tuple[Any, Any]:
    """Return the multiples of the estimate at which its interval ends."""
    if positive_number("confidence_level", confidence_level) >= 1:
        raise ValueError(f"confidence_level must lie between 0 and 1; got {confidence_level}.")
    # Satterthwaite: a chi-squared variable with the estimate's mean and variance.
    degrees, tail = 2 / relative_error**2, (1 - confidence_level) / 2
    low, high = (degrees / scipy.special.chdtri(degrees, p) for p in (tail, 1 - tail))
    return low, high
