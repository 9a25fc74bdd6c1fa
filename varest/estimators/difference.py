"""The estimators of Sections 2.1 and 2.3, built from differences between neighbouring rows."""

from __future__ import annotations

from typing import Any

import numpy as np

from varest._common import whole_number
from varest.forms import Form
from varest.forms.interpolation import InterpolationForm
from varest.forms.lags import LagForm
from varest.forms.ties import OrderedForm, TieAveragedForm
from varest.result import Fit, Result, run
from varest.sample import Sample
from varest.sequences import difference_sequence
from varest.tuning import choose_max_lag


def rice(x: Any = None, y: Any = None, *, lag: int = 1) -> Result:
    r"""Estimate the variance from successive differences (Rice 1984).

    .. math:: \hat\sigma^2_R(k) = \frac{1}{2(n-k)} \sum_{i>k} (Y_i - Y_{i-k})^2

    The simplest estimator. Any slope in g adds to it, so it suits densely sampled data.

    Parameters
    ----------
    x, y : array_like
        The data, or y alone for equal spacing.
    lag : int
        The k above, counted in rows of the sorted data.

    Examples
    --------
    >>> round(rice([1, 3, 2, 6]).variance, 9)
    3.5
    """
    lag = whole_number("lag", lag, 1)

    def choose(sample: Sample) -> Fit:
        sample.require(lag + 1, f"rice with lag={lag}")
        form = LagForm(sample.x, difference_sequence(1, "ordinary"), np.array([lag]), np.ones(1))
        return Fit(_over_ties(sample, form), {"lag": lag})

    return run("rice", x, y, choose, automatic=False)


def gsj(x: Any = None, y: Any = None) -> Result:
    r"""Estimate the variance from local linear interpolation (Gasser, Sroka and Jennen-Steinmetz).

    .. math:: \hat\sigma^2_{GSJ} = \frac{1}{n-2} \sum_{i=2}^{n-1}
        \frac{(a_i Y_{i-1} + b_i Y_{i+1} - Y_i)^2}{a_i^2 + b_i^2 + 1}

    The weights a and b interpolate on the real spacing of x, and are both one half where three x
    coincide. A linear trend adds nothing, which makes this the safest fixed-order estimator.

    Parameters
    ----------
    x, y : array_like
        The data, or y alone for equal spacing.

    Examples
    --------
    >>> gsj([0, 1, 4, 8], [1, 3, 9, 17]).variance
    0.0
    """

    def choose(sample: Sample) -> Fit:
        sample.require(3, "gsj")
        return Fit(_over_ties(sample, InterpolationForm(sample.x, sample.distinct)), {})

    return run("gsj", x, y, choose, automatic=False)


def hkt(
    x: Any = None, y: Any = None, *, order: int | None = None, sequence: Any = "optimal"
) -> Result:
    r"""Estimate the variance with a difference sequence (Hall, Kay and Titterington), equation (4).

    .. math:: \hat\sigma^2_{HKT} = \frac{1}{n-r} \sum_{i=1}^{n-r}
        \Big(\sum_{j=0}^r d_j Y_{i+j}\Big)^2

    The optimal sequence has the least variance, but more bias than Rice's estimator. The ordinary
    one removes a polynomial of degree r - 1 from equally spaced data.

    Parameters
    ----------
    x, y : array_like
        The data, or y alone for equal spacing. Only the order of x matters.
    order : int, optional
        The r above: 2, unless an array sets it.
    sequence : "optimal", "ordinary" or array_like
        The minimum-phase optimal sequence, binomial coefficients, or your own numbers. Those must
        add up to 0 (to the rounding of a printed table) and are scaled to norm 1.
    """
    d = difference_sequence(2 if order is None else order, sequence)
    if order is not None and order != len(d) - 1:
        raise ValueError(f"order is {order}, but sequence has order {len(d) - 1}; leave order out.")
    name = sequence if isinstance(sequence, str) else tuple(d.tolist())

    def choose(sample: Sample) -> Fit:
        sample.require(len(d), f"hkt with order={len(d) - 1}")
        form = LagForm(sample.x, d, np.array([1]), np.ones(1))
        return Fit(_over_ties(sample, form), {"order": form.order, "sequence": name})

    return run("hkt", x, y, choose, automatic=False)


def tong_wang(
    x: Any = None, y: Any = None, *, max_lag: int | None = None, order: int = 1
) -> Result:
    r"""Estimate the variance by extrapolating the lag-k estimates to lag 0 (Tong and Wang 2005).

    The estimate is the intercept of the regression (8) of :math:`\hat\sigma^2_R(k)` on
    :math:`k^2`, each lag weighted by its number of differences. It is efficient for a smooth g on
    an even design. Its weights have both signs, so it can be negative.

    Parameters
    ----------
    x, y : array_like
        The data, or y alone for equal spacing. Only the order of x matters.
    max_lag : int, optional
        The number of lags, at least 2. By default it is chosen by estimated risk.
    order : int
        The order of the ordinary differences taken at each lag (Dai, Tong and Zhu 2017).
    """
    order = whole_number("order", order, 1)
    given = None if max_lag is None else whole_number("max_lag", max_lag, 2)

    def choose(sample: Sample) -> Fit:
        fewest = given or 2
        sample.require(order * fewest + 1, f"tong_wang with {fewest} lags of order {order}")

        def build(count: int) -> LagForm:
            lags = np.arange(1, count + 1)
            rows, squares = len(sample.x) - order * lags, lags**2.0
            centre = rows @ squares / rows.sum()
            # The intercept's weight on each lag, divided by that lag's number of rows.
            weights = 1 / rows.sum() - centre * (squares - centre) / (
                rows @ (squares - centre) ** 2
            )
            return LagForm(sample.x, difference_sequence(order, "ordinary"), lags, weights)

        count = given or choose_max_lag(sample, order, build)
        return Fit(_over_ties(sample, build(count)), {"max_lag": count, "order": order})

    return run("tong_wang", x, y, choose, automatic=given is None)


def _over_ties(sample: Sample, form: OrderedForm) -> Form:
    return form if sample.distinct else TieAveragedForm(form)
