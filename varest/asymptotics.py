"""Large-sample risk of the modified MSW estimator (10): Theorems 3.1 and 3.3.

`equidistant` and `random_design` give the theorems' expansions, corrected as the book derives, or
as the paper has them with ``printed=True``. The mean g and the design density f are smooth
functions on [0, 1] that accept arrays, and the kernel comes from `varest.kernel`.
"""

from __future__ import annotations

from collections.abc import Callable
from math import comb, factorial
from typing import Any, NamedTuple

import numpy as np

from varest import kernels
from varest._common import Array, one_of, positive_number
from varest.kernels import Kernel

Function = Callable[[Array], Any]

EPANECHNIKOV = kernels.kernel()
BOUNDARIES = ("kernel", "none", "reflect")


class Expansion(NamedTuple):
    """The leading terms of the bias and variance as h -> 0 and nh -> infinity.

    The methods take numbers or arrays for the sample size n and the bandwidth h.
    """

    #: The kernel's order r.
    order: int
    #: C1 or C3, the coefficient of h^r in the bias.
    bias_constant: float
    #: C2 or C4, the coefficient of 1 / (n^2 h) in the variance.
    variance_constant: float
    #: var(e^2), the limit of n MSE for an efficient estimator.
    bound: float
    #: The limit of n MSE / var(e^2). The paper has 1.
    efficiency_factor: float = 1.0
    #: kappa, the coefficient of var(e^2) h / n in the variance. The paper has 0.
    boundary_constant: float = 0.0
    #: The coefficient of h^3 in the bias of a higher-order kernel that is cut off or reflected.
    boundary_bias: float = 0.0

    def bias(self, h: Any) -> Any:
        """Return the bias, (12)."""
        return self.bias_constant * h**self.order + self.boundary_bias * h**3

    def variance(self, n: Any, h: Any) -> Any:
        """Return the variance, (13)."""
        first_order = self.bound * (self.efficiency_factor + self.boundary_constant * h)
        return (first_order + self.variance_constant / (n * h)) / n

    def mse(self, n: Any, h: Any) -> Any:
        """Return the mean squared error, (14) or (18)."""
        return self.bias(h) ** 2 + self.variance(n, h)

    def relative_error(self, n: Any, h: Any) -> Any:
        """Return n MSE / var(e^2) - 1."""
        return n * self.mse(n, h) / self.bound - 1

    def optimal_bandwidth(self, n: float) -> float:
        """Return the h at which `mse` stops falling: (15) or (19), without boundary terms."""
        n = positive_number("n", n)
        h = np.polynomial.Polynomial([0, 1])
        rising = self.bias(h) ** 2 + self.bound * self.boundary_constant * h / n
        roots = (h**2 * rising.deriv() - self.variance_constant / n**2).roots()
        positive = roots.real[(roots.imag == 0) & (roots.real > 0)]
        if not len(positive):
            raise ValueError(
                "No bandwidth is optimal: the leading term of the bias is zero for this g and "
                "kernel, so the expansion falls for ever as h grows. Use the exact Form.risk."
            )
        return float(positive.min())


def equidistant(
    g: Function,
    kernel: Kernel = EPANECHNIKOV,
    *,
    boundary: str = "kernel",
    sigma: float = 1,
    kurtosis: float = 3,
    printed: bool = False,
) -> Expansion:
    """Return the expansion of Theorem 3.1, for the design x_i = i / n.

    Parameters
    ----------
    g : callable
        The mean function.
    kernel : Kernel
        The kernel, of any order.
    boundary : {"kernel", "none", "reflect"}
        The treatment of the ends, as in `modified_msw`.
    sigma, kurtosis : float
        The errors' standard deviation and fourth standardised moment.
    printed : bool
        Leave out the boundary terms, as the paper does.

    Examples
    --------
    >>> paper, corrected = equidistant(np.exp, printed=True), equidistant(np.exp)
    >>> h = paper.optimal_bandwidth(10**6)
    >>> round(corrected.relative_error(10**6, h) / paper.relative_error(10**6, h), 1)
    2.2
    """
    _check(kernel, boundary)
    paper = Expansion(kernel.order, c1(g, kernel), c2(kernel, sigma=sigma), _bound(sigma, kurtosis))
    return paper if printed else _with_boundary(paper, g, np.ones_like, kernel, boundary)


def random_design(
    g: Function,
    f: Function,
    kernel: Kernel = EPANECHNIKOV,
    *,
    boundary: str = "kernel",
    sigma: float = 1,
    kurtosis: float = 3,
    printed: bool = False,
) -> Expansion:
    """Return the expansion of Theorem 3.3, for design points drawn from the density f.

    The risk is averaged over designs. The other arguments are those of `equidistant`;
    ``printed=True`` also takes the paper's C3 and C4, and an efficiency factor of 1.
    """
    _check(kernel, boundary)
    expansion = Expansion(
        kernel.order,
        c3(g, f, kernel, printed=printed),
        c4(f, kernel, sigma=sigma, kurtosis=kurtosis, printed=printed),
        _bound(sigma, kurtosis),
    )
    return expansion if printed else _with_boundary(expansion, g, f, kernel, boundary)


def c1(g: Function, kernel: Kernel = EPANECHNIKOV) -> float:
    """Return C1 = mu_r / (2 r!) times the integral of (g^2)^(r) - 2 g g^(r)."""
    return c3(g, np.ones_like, kernel)


def c2(kernel: Kernel = EPANECHNIKOV, *, sigma: float = 1) -> float:
    """Return C2 = 2 sigma^4 ||K||^2."""
    _check(kernel)
    return 2 * positive_number("sigma", sigma) ** 4 * kernel.squared_norm


def c3(g: Function, f: Function, kernel: Kernel = EPANECHNIKOV, *, printed: bool = False) -> float:
    """Return C3 = mu_r / (2 r! ||f||^2) times an integral over [0, 1].

    The integrand is f {(g^2 f)^(r) - 2 g (g f)^(r) + g^2 f^(r)}.
    The paper's is (g^2 f)^(r) - 2 g (g f)^(r) + f^(r).
    """
    _check(kernel)
    mean, density, r = _series("g", g), _density(f), kernel.order
    # Leibniz's rule, less the terms that cancel: g itself drops out, and any offset with it.
    core = sum(
        comb(r, k) * comb(k, j) * mean.deriv(j) * mean.deriv(k - j) * density.deriv(r - k)
        for k in range(2, r + 1)
        for j in range(1, k)
    )
    integrand = core + (1 - mean**2) * density.deriv(r) if printed else core * density
    return kernel.moment() * _integral(integrand) / (2 * factorial(r) * _integral(density**2))


def c4(
    f: Function,
    kernel: Kernel = EPANECHNIKOV,
    *,
    sigma: float = 1,
    kurtosis: float = 3,
    printed: bool = False,
) -> float:
    """Return C4 = (2 sigma^4 + var(e^2)) ||K||^2 / ||f||^2. The paper leaves out var(e^2)."""
    cross_products = c2(kernel, sigma=sigma)
    random_row_sums = 0 if printed else _bound(sigma, kurtosis) * kernel.squared_norm
    return (cross_products + random_row_sums) / _integral(_density(f) ** 2)


def efficiency_factor(f: Function) -> float:
    """Return the limit of n MSE / var(e^2): the integral of f^3 over ||f||^4.

    >>> round(efficiency_factor(lambda x: 2 * x), 12)
    1.125
    """
    density = _density(f)
    return _integral(density**3) / _integral(density**2) ** 2


def boundary_constant(kernel: Kernel = EPANECHNIKOV, boundary: str = "kernel") -> float:
    """Return kappa, twice the integral of (`row_sum_profile` - 1)^2.

    On an equidistant design the squares of D's diagonal add up to about (1 + kappa h) / n.

    >>> round(280 * boundary_constant(boundary="none"), 9)
    33.0
    """
    return 2 * _profile_moment(kernel, boundary, 2)


def row_sum_profile(t: Any, kernel: Kernel = EPANECHNIKOV, boundary: str = "kernel") -> Array:
    """Return the limit of n D_ii on an equidistant design, t >= 0 bandwidths from an end."""
    _check(kernel, boundary)
    t = np.asarray(t, dtype=np.float64)
    if not np.all(t >= 0):
        raise ValueError("t is a distance from the end, in bandwidths: it must be at least 0.")
    if boundary == "reflect":
        return np.ones_like(t)
    if boundary == "none":
        u, weights = _quadrature(-np.minimum(t, 1), 1)
        return (weights * kernel(u)).sum(axis=-1)
    # Each row sums to 1. Column t hears from the boundary rows s < 1, and from the interior rows.
    t = np.minimum(t, 2)
    s, weights = _quadrature(np.maximum(t - 1, 0), 1)
    u = t[..., None] - s
    factor = sum(a * u**k for k, a in enumerate(kernel.boundary_factor(-s, 1)))
    from_boundary = (weights * factor * kernel.base(u)).sum(axis=-1)
    u, weights = _quadrature(-1, t - 1)
    return (1 + from_boundary + (weights * kernel(u)).sum(axis=-1)) / 2


def _with_boundary(
    expansion: Expansion, g: Function, f: Function, kernel: Kernel, boundary: str
) -> Expansion:
    """Add what follows from D_ii being proportional to f(x_i) times the row-sum profile."""
    density, ends = _density(f), np.array([0.0, 1.0])
    norm, factor, edge = _integral(density**2), efficiency_factor(f), density(ends)
    first, second = (_profile_moment(kernel, boundary, power) for power in (1, 2))
    kappa = (second + 2 * first) * edge**3 / norm**2 - 2 * first * factor * edge**2 / norm
    # Pairs that straddle an end are lost by cutting off, and shortened by reflection.
    share = {"kernel": 0, "none": 1 / 2, "reflect": 1 / 3}[boundary] if kernel.order > 2 else 0
    u, weights = _quadrature(0, 1)
    slopes = edge * _series("g", g).deriv()(ends)
    return expansion._replace(
        efficiency_factor=factor,
        boundary_constant=float(kappa.sum()),
        boundary_bias=float(-share * (weights @ (u**3 * kernel(u))) * (slopes @ slopes) / norm),
    )


def _profile_moment(kernel: Kernel, boundary: str, power: int) -> float:
    t, weights = _quadrature([0, 1], [1, 2])  # the profile has a kink at 1
    return float((weights * (row_sum_profile(t, kernel, boundary) - 1) ** power).sum())


def _quadrature(lower: Any, upper: Any) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights for each interval, along a new last axis."""
    nodes, weights = np.polynomial.legendre.leggauss(48)
    half = np.subtract(upper, lower)[..., None] / 2
    return np.asarray(lower)[..., None] + half * (nodes + 1), half * weights


def _check(kernel: Kernel, boundary: str = "kernel") -> None:
    if not isinstance(kernel, Kernel):
        raise TypeError(f"kernel must come from varest.kernel(name, order); got {kernel!r}.")
    one_of("boundary", boundary, BOUNDARIES)


def _bound(sigma: float, kurtosis: float) -> float:
    if positive_number("kurtosis", kurtosis) <= 1:
        raise ValueError(f"kurtosis must exceed 1 (it is 3 for normal errors); got {kurtosis}.")
    return positive_number("sigma", sigma) ** 4 * (kurtosis - 1)


def _series(name: str, function: Function) -> np.polynomial.Chebyshev:
    """Expand a function on [0, 1] to rounding error, so that calculus on it is exact."""
    from scipy.fft import dct

    if not callable(function):
        raise TypeError(f"{name} must be a function on [0, 1], such as np.exp; got {function!r}.")
    size = 2048
    x = (1 + np.cos(np.pi * (np.arange(size) + 0.5) / size)) / 2
    values = np.broadcast_to(function(x), size).astype(np.float64)
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite on [0, 1].")
    coefficients = dct(values) / size
    coefficients[0] /= 2
    series = np.polynomial.Chebyshev(coefficients, (0, 1)).trim(1e-14 * np.abs(values).max())
    if series.degree() > size // 2:
        raise ValueError(
            f"{name} is not smooth enough on [0, 1] for its derivatives to be computed. "
            "Form.risk gives the exact risk for any mean and design."
        )
    return series


def _density(f: Function) -> np.polynomial.Chebyshev:
    density = _series("f", f)
    total, lowest = _integral(density), density.linspace(1000)[1].min()
    if abs(total - 1) > 1e-6 or lowest < -1e-6:
        raise ValueError(
            "f must be a density on [0, 1], not negative and with integral 1; "
            f"its least value is {lowest:.3g} and its integral {total:.7g}."
        )
    return density


def _integral(series: Any) -> float:
    return float(series.integ(lbnd=0)(1))
