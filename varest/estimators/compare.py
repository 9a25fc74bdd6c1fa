"""All the estimators side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from varest.estimators.difference import gsj, hkt, rice, tong_wang
from varest.estimators.estimate import estimate
from varest.estimators.kernel import hall_marron, modified_msw, msw
from varest.estimators.spline import smoothing_spline
from varest.result import Result, describe

if TYPE_CHECKING:
    import pandas as pd

ESTIMATORS = (estimate, rice, gsj, hkt, tong_wang, msw, modified_msw, hall_marron, smoothing_spline)


def compare(x: Any = None, y: Any = None) -> pd.DataFrame:
    """Run every estimator with its defaults, and return one row for each.

    The columns are the variance, the sd, the variance's standard error, the ends of its 95%
    interval, and the tuning. An estimate far above the rest has taken some of g for noise.

    Parameters
    ----------
    x, y : array_like
        The data, or y alone for equal spacing. For a table of series, the rows are indexed by
        column and estimator.
    """
    import pandas as pd

    names = pd.Index([estimator.__name__ for estimator in ESTIMATORS], name="estimator")
    # Keeping only each result's numbers frees its arrays before the next is computed.
    labels, rows = zip(*(_rows(estimator(x, y)) for estimator in ESTIMATORS), strict=True)
    tables = [pd.DataFrame(list(column), names) for column in zip(*rows, strict=True)]
    if labels[0] is None:
        return tables[0]
    return pd.concat(tables, keys=labels[0])


def _rows(result: Result) -> tuple[Any, list[dict[str, Any]]]:
    """Return the labels of the columns, if y had any, and a row for each series."""
    return result.columns, [_row(series) for series in result.split()]


def _row(result: Result) -> dict[str, Any]:
    low, high = result.confidence_interval()
    return {
        "variance": result.variance,
        "sd": result.sd,
        "standard_error": result.standard_error,
        "low": low,
        "high": high,
        "tuning": describe(result.tuning),
    }
