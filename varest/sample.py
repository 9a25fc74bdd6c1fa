"""The input contract: raw x and y become sorted float64 samples without gaps."""

from __future__ import annotations

import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from varest._common import Array, Indices, positive_number
from varest.columns import TIME_KINDS, Column, is_pandas, to_column

if TYPE_CHECKING:
    from varest.adaptive import AdaptiveFit


class Source(NamedTuple):
    """What the caller's data looked like, so that results can speak in the same terms."""

    n_rows: int
    n_columns: int | None  # None for a one-dimensional y
    index: Any  # pandas labels of the rows, if any
    labels: Any  # pandas labels of the columns, if any
    x_origin: Any
    y_origin: Any
    is_time: bool

    @property
    def columns(self) -> Any:
        """The labels of y's columns, or their numbers; None if y was one series."""
        return range(self.n_columns) if self.labels is None and self.n_columns else self.labels

    def length(self, name: str, value: Any) -> float:
        """Convert a distance along x from the caller's units to those of `Sample.x`."""
        if not self.is_time:
            return positive_number(name, value)
        import pandas as pd

        if not isinstance(value, str | datetime.timedelta | np.timedelta64):
            raise TypeError(f"x holds times, so {name} must be a time span such as '30D'.")
        try:
            span = pd.Timedelta(value)
        except ValueError as error:
            raise ValueError(f"{name} must be a time span such as '30D'; got {value!r}.") from error
        return positive_number(name, span.to_timedelta64() / np.timedelta64(1, "s"))

    def given_length(self, length: float) -> Any:
        """Convert a distance along `Sample.x` to the caller's units."""
        if not self.is_time:
            return length
        import pandas as pd

        return pd.Timedelta(_durations(np.array([length]))[0])

    def given_x(self, x: Array) -> Any:
        """Convert values of `Sample.x` to the caller's numbers or times (in UTC if zoned)."""
        return self.x_origin + (_durations(x) if self.is_time else x)


class _SampleFields(NamedTuple):
    x: Array
    y: Array  # (n,) or (series, n)
    rows: Indices | slice  # where each point was in the caller's data
    columns: Indices | int  # which of the caller's columns y holds
    distinct: bool  # no two x are equal
    source: Source


class Sample(_SampleFields):
    """One series, or several that share a design, sorted by x."""

    @cached_property
    def pilot(self) -> AdaptiveFit:
        """The fit behind `estimate`, on which tuning and standard errors also draw."""
        from varest import adaptive

        return adaptive.fit(self.x, self.y)

    def require(self, n_points: int, why: str) -> None:
        """Refuse a sample of fewer than `n_points`; `why` names what needs them."""
        if len(self.x) >= n_points:
            return
        name = "y"
        if self.source.n_columns is not None:
            first, labels = int(np.min(self.columns)), self.source.labels
            name = f"y[{first if labels is None else labels[first]!r}]"
        raise ValueError(
            f"Too few points: {why} needs at least {n_points}, but {name} has {len(self.x)} "
            f"after dropping {self.source.n_rows - len(self.x)} missing."
        )

    def split(self) -> list[Sample]:
        """Return one sample for each series."""
        if isinstance(self.columns, int):
            return [self]
        return [
            self._replace(y=np.ascontiguousarray(y), columns=int(column))
            for y, column in zip(self.y, self.columns, strict=True)
        ]


class _Prepared(list[Sample]):
    """Input already read. Passed again as x, it lets several estimators share its pilot fits."""


def read(x: Any, y: Any, *, apart: bool = False) -> list[Sample]:
    """Check, copy, clean and sort the input.

    Columns with the same gaps share one sample, unless they are wanted `apart`.
    """
    if isinstance(x, _Prepared):
        return x
    if apart:
        return _Prepared(series for sample in read(x, y) for series in sample.split())
    if y is None:
        x, y = None, x
    if y is None:
        raise TypeError("y is missing: pass (x, y), or y alone for equal spacing.")
    index = y.index if is_pandas(y, "Series", "DataFrame") else None
    response = to_column("y", y, times=False)
    design = _design(x, index, len(response.values))
    if response.values.shape[1:] == (0,):
        raise ValueError("y has no columns; pass at least one series.")
    source = Source(
        n_rows=len(response.values),
        n_columns=response.values.shape[1] if response.values.ndim == 2 else None,
        index=index,
        labels=y.columns if is_pandas(y, "DataFrame") else None,
        x_origin=design.origin,
        y_origin=response.origin,
        is_time=design.is_time,
    )
    columns = 0 if source.n_columns is None else np.arange(source.n_columns)
    sample = _sorted(design.values, response.values.T, columns, source)
    return [sample] if np.isfinite(sample.y).all() else _without_gaps(sample)


def _design(x: Any, index: Any, n: int) -> Column:
    """Read x, or take it from y's time or float index, or else number the rows."""
    if x is None:
        if index is None or index.inferred_type not in (*TIME_KINDS, "floating"):
            return Column(np.arange(n, dtype=np.float64))
        x = index
    design = to_column("x", x, times=True)
    if design.values.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"x has {design.values.shape[1]} columns, but these estimators take one covariate; "
            "pass a single column."
        )
    if len(design.values) != n:
        raise ValueError(
            f"x and y must have the same length; x has {len(design.values)} rows and y has {n}. "
            "Several series go in the columns of y."
        )
    if index is not None and is_pandas(x, "Series", "DataFrame") and not x.index.equals(index):
        raise ValueError(
            "x and y have different indexes; pair them by label with x.align(y), "
            "or by position with .to_numpy()."
        )
    return Column(design.values.ravel(), design.origin)


def _sorted(x: Array, y: Array, columns: Indices | int, source: Source) -> Sample:
    """Order the rows by x and drop those without one."""
    rows: Indices | slice = slice(None)
    distinct = _increasing(x)
    if len(x) and (np.isnan(x[0]) or not (distinct or (x[1:] >= x[:-1]).all())):
        rows = np.argsort(x)[: len(x) - np.count_nonzero(np.isnan(x))]  # NaN sorts last
        x, y = x[rows], y[..., rows]
        distinct = _increasing(x)
    if len(x) and (x[0] == -np.inf or x[-1] == np.inf):
        raise ValueError("x contains infinite values; replace them with NaN to drop those rows.")
    return Sample(x, y, rows, columns, distinct, source)


def _without_gaps(sample: Sample) -> list[Sample]:
    """Drop each column's missing values, keeping together the columns that miss the same rows."""
    if np.isinf(sample.y).any():
        raise ValueError("y contains infinite values; replace them with NaN to drop those rows.")
    present = ~np.isnan(np.atleast_2d(sample.y))
    patterns: dict[bytes, list[int]] = {}
    for column, kept in enumerate(present):
        patterns.setdefault(kept.tobytes(), []).append(column)
    rows = np.arange(sample.source.n_rows)[sample.rows]
    samples = []
    for members in patterns.values():
        kept = present[members[0]]
        part = sample
        if sample.y.ndim == 2:
            part = sample._replace(y=sample.y[members], columns=np.array(members))
        x = part.x[kept]
        samples.append(
            part._replace(x=x, y=part.y[..., kept], rows=rows[kept], distinct=_increasing(x))
        )
    return samples


def _increasing(x: Array) -> bool:
    return bool((x[1:] > x[:-1]).all())


def _durations(seconds: Array) -> Any:
    """Use nanoseconds unless the span (over 292 years) would overflow them."""
    unit, ticks = ("ns", 1e9) if np.abs(seconds).max() < 9e9 else ("ms", 1e3)
    return np.round(seconds * ticks).astype(f"timedelta64[{unit}]")
