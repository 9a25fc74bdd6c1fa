"""The one result type, and the path that every estimator takes from raw input to it."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from varest import uncertainty
from varest._common import Array, VarestWarning
from varest.forms import Form
from varest.sample import Sample, read

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Fit(NamedTuple):
    """An estimator's choice of weights for one sample."""

    form: Form
    tuning: dict[str, Any]
    fitted: Array | None = None  # the fitted curve at the sorted x, if there is one
    variance: float | Array | None = None  # form.value(y), if it is already known


class ConfidenceInterval(NamedTuple):
    """The ends of an interval for the variance; their square roots bound the standard deviation."""

    low: Any
    high: Any


class Result:
    """An estimate of the error variance, with its uncertainty and its quadratic form.

    For a table of series each field holds one value per column, as an array or as a Series, and
    ``result[column]`` is that column's own result. ``float(result)`` is the variance. With errors
    of unequal variance, the estimate is of their average.
    """

    def __init__(self, method: str, parts: list[tuple[Sample, Fit]], automatic: bool) -> None:
        #: The name of the estimator.
        self.method = method
        #: Whether the data chose the tuning.
        self.automatic = automatic
        self._parts, self._source = parts, parts[0][0].source

    @property
    def variance(self) -> Any:
        """The estimate of the error variance."""
        return self._gather([fit.variance for _, fit in self._parts])

    @property
    def sd(self) -> Any:
        """The square root of the variance; NaN if signed weights made that negative."""
        with np.errstate(invalid="ignore"):
            return self.variance**0.5 if self._source.n_columns else float(np.sqrt(self.variance))

    @property
    def n(self) -> Any:
        """The number of points used."""
        return self._gather([len(sample.x) for sample, _ in self._parts], int)

    @property
    def n_missing(self) -> Any:
        """The number of rows dropped because x or y was missing."""
        return self._source.n_rows - self.n

    @property
    def tuning(self) -> dict[str, Any]:
        """The options used, by name. A value that differs between columns is given for each."""
        return {
            name: self._shared([fit.tuning[name] for _, fit in self._parts])
            for name in self._fit.tuning
        }

    @property
    def form(self) -> Any:
        """The `Form` on the sorted x; one for each column if their gaps or tunings differ."""
        return self._shared([fit.form for _, fit in self._parts])

    @property
    def fitted(self) -> Any:
        """The fitted curve, row for row with y (NaN where dropped); None if nothing was fitted."""
        if self._fit.fitted is None:
            return None
        source = self._source
        table = np.full((source.n_columns or 1, source.n_rows), np.nan)
        for sample, fit in self._parts:
            rows = np.arange(source.n_rows)[sample.rows]
            table[np.ix_(np.atleast_1d(sample.columns), rows)] = fit.fitted
        values = (table.T if source.n_columns else table[0]) + source.y_origin
        if source.index is None:
            return values
        import pandas as pd

        if source.n_columns:
            return pd.DataFrame(values, source.index, source.labels)
        return pd.Series(values, source.index)

    @property
    def standard_error(self) -> Any:
        """The standard deviation of the estimate, from the form and the errors' kurtosis."""
        return abs(self.variance) * self._relative_errors[0]

    def confidence_interval(self, confidence_level: float = 0.95) -> ConfidenceInterval:
        """Return an interval for the variance that does not assume normal errors.

        It allows for sampling error, not for bias: where the mean function leaks into an estimate,
        it moves the interval too. A negative estimate has no interval, and gives NaN.
        """
        low, high = uncertainty.interval_factors(self._relative_errors[1], confidence_level)
        variance = self.sd**2
        return ConfidenceInterval(variance * low, variance * high)

    def plot(self, ax: Any = None) -> tuple[Axes, Axes, Axes]:
        """Draw the data, the lag-k estimates and the local noise level; return the three axes.

        Trust the estimate if the residuals' lag-k estimates and the local levels lie flat along it.
        A climb from lag 1 means correlated errors or a missed signal; local levels that drift mean
        unequal variances. The residuals are those of `estimate`, whichever estimator is shown.

        Parameters
        ----------
        ax : Axes or three Axes, optional
            Where to draw: one Axes gives its place to the panels. The default is a new figure.
        """
        from varest.plot import draw

        self._require_one_series("plot()")
        return draw(self, *self._parts[0], ax)

    @property
    def columns(self) -> Any:
        """The labels of y's columns, or their numbers; None if y was one series."""
        return self._source.columns

    def split(self) -> list[Result]:
        """Return a result for each series, in the order of the columns."""
        if self._source.n_columns is None:
            return [self]
        source = self._source._replace(n_columns=None, labels=None)
        origins = np.broadcast_to(source.y_origin, self._source.n_columns)
        results = {}
        for sample, fit in self._parts:
            for row, series in enumerate(sample.split()):
                fitted = None if fit.fitted is None else np.atleast_2d(fit.fitted)[row]
                own = fit._replace(fitted=fitted, variance=np.ravel(np.array(fit.variance))[row])
                alone = series._replace(
                    columns=0, source=source._replace(y_origin=origins[series.columns])
                )
                results[series.columns] = Result(self.method, [(alone, own)], self.automatic)
        return [results[column] for column in range(len(results))]

    def __getitem__(self, column: Any) -> Result:
        if self.columns is None:
            raise TypeError("This result is for one series, so it has no columns to select.")
        return self._by_column[column]

    @cached_property
    def _by_column(self) -> Any:
        if self._source.labels is None:
            return self.split()
        return dict(zip(self.columns, self.split(), strict=True))

    def __float__(self) -> float:
        self._require_one_series("float()")
        return float(self.variance)

    def __repr__(self) -> str:
        if self._source.n_columns:
            import pandas as pd

            fields = {name: getattr(self, name) for name in ("variance", "sd", "n", "n_missing")}
            return f"{self.method}, for each column\n{pd.DataFrame(fields)!r}"
        low, high = self.confidence_interval()
        lines = [
            f"{self.method}: n = {self.n}" + f" ({self.n_missing} missing)" * (self.n_missing > 0),
            f"  variance  {self.variance:<10.5g} 95% interval {low:.5g} to {high:.5g}",
            f"  sd        {self.sd:<10.5g} 95% interval {low**0.5:.5g} to {high**0.5:.5g}",
        ]
        if self.tuning:
            lines.append(
                f"  {'chosen' if self.automatic else 'options':<9} {describe(self.tuning)}"
            )
        return "\n".join(lines)

    @property
    def _fit(self) -> Fit:
        return self._parts[0][1]

    @cached_property
    def _relative_errors(self) -> Any:
        errors = np.empty((self._source.n_columns or 1, 2))
        for sample, fit in self._parts:
            errors[sample.columns] = uncertainty.relative_errors(sample, fit.form, fit.fitted)
        return errors.T if self._source.n_columns else errors[0].tolist()

    def _gather(self, by_part: list[Any], kind: type = float) -> Any:
        """Spread a field over the columns, in the shape and with the labels that y had."""
        if self._source.n_columns is None:
            return kind(by_part[0])
        values: Any = np.empty(self._source.n_columns, kind)
        for (sample, _), value in zip(self._parts, by_part, strict=True):
            values[sample.columns] = value
        if self._source.labels is None:
            return values
        import pandas as pd

        return pd.Series(values, self._source.labels)

    def _shared(self, by_part: list[Any]) -> Any:
        """Return a field that all columns have in common, or else one value for each."""
        first, *others = by_part
        if all(other == first for other in others):
            return first
        return self._gather(by_part, type(first) if isinstance(first, int | float) else object)

    def _require_one_series(self, action: str) -> None:
        if self._source.n_columns:
            raise TypeError(f"{action} needs one series; select it first, as in result[column].")


def describe(tuning: dict[str, Any]) -> str:
    """Write tuning values on one line."""
    return ", ".join(
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in tuning.items()
    )


def run(method: str, x: Any, y: Any, choose: Callable[[Sample], Fit], *, automatic: bool) -> Result:
    """Read the input, let the estimator `choose` its form, and evaluate that.

    An `automatic` choice depends on y, so it is made for one series at a time.
    """
    parts = []
    for sample in read(x, y, apart=automatic):
        form, tuning, fitted, variance = choose(sample)
        variance = form.value(sample.y) if variance is None else variance
        lowest = variance if sample.y.ndim == 1 else np.min(variance)
        if lowest < 0:
            warnings.warn(
                f"{method} gave a negative variance, {lowest:.4g}: its signed weights overcorrect "
                "for the mean. Use fewer lags, a narrower bandwidth or varest.estimate.",
                VarestWarning,
                stacklevel=3,
            )
        parts.append((sample, Fit(form, tuning, fitted, variance)))
    return Result(method, parts, automatic)


def form_of(estimator: Callable[..., Result], x: Any, **options: Any) -> Form:
    """Return an estimator's quadratic form on a design alone, to study its risk without data.

    Parameters
    ----------
    estimator : callable
        Any estimator of this package.
    x : array_like
        The design.
    **options
        The estimator's options. There is no y to tune on, so give any bandwidth, lag or penalty.

    Examples
    --------
    >>> import numpy as np, varest
    >>> form = varest.form_of(varest.rice, np.linspace(0, 1, 1000))
    >>> round(form.risk(np.exp).relative_error, 2)
    0.5
    """
    result = estimator(x, np.zeros(len(x)), **options)
    if result.automatic:
        raise ValueError(
            f"{result.method} would choose its weights from y, so a design alone gives no form; "
            "pass its bandwidth, max_lag or penalty, or use the form of a result."
        )
    form: Form = result.form
    return form
