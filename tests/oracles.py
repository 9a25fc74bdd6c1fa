"""The paper's formulas, written out as printed. Slow and obvious, and free of varest's own code.

Each takes x sorted. Arithmetic follows the dtype of y, so long doubles give a more precise oracle.
"""

import itertools
import math

import numpy as np
from numpy.polynomial import Polynomial
from numpy.polynomial.legendre import leggauss

POWERS = {"uniform": 0, "epanechnikov": 1, "biweight": 2, "triweight": 3}


def rice(x, y, lag=1):
    n = len(y)
    return sum((y[i] - y[i - lag]) ** 2 for i in range(lag, n)) / (2 * (n - lag))


def gsj(x, y):
    total = 0
    for i in range(1, len(y) - 1):
        span = x[i + 1] - x[i - 1]
        a, b = ((x[i + 1] - x[i]) / span, (x[i] - x[i - 1]) / span) if span else (0.5, 0.5)
        total += (a * y[i - 1] + b * y[i + 1] - y[i]) ** 2 / (a**2 + b**2 + 1)
    return total / (len(y) - 2)


def ordinary_sequence(order):
    return np.array([(-1) ** j * math.comb(order, j) for j in range(order + 1)])


def optimal_sequence(order):
    """Factorise the autocorrelations by their roots, keeping those of the minimum phase."""
    correlations = np.full(2 * order + 1, -1 / (2 * order))
    correlations[order] = 1
    roots = np.roots(np.polydiv(correlations, [1, -2, 1])[0])
    return np.real(np.poly([1, *roots[np.abs(roots) < 1]]))


def differences(y, d, lag=1):
    """Equation (4), for any multiple of the sequence d."""
    rows = len(y) - (len(d) - 1) * lag
    contrasts = sum(d[j] * y[j * lag : j * lag + rows] for j in range(len(d)))
    return np.sum(contrasts**2) / (rows * np.sum(np.square(d)))


def hkt(x, y, order=2, sequence="optimal"):
    if isinstance(sequence, str):
        sequence = {"optimal": optimal_sequence, "ordinary": ordinary_sequence}[sequence](order)
    return differences(y, sequence)


def tong_wang(x, y, max_lag, order=1):
    lags = np.arange(1, max_lag + 1)
    estimates = np.array([differences(y, ordinary_sequence(order), k) for k in lags])
    w, d = (len(y) - order * lags).astype(y.dtype), lags**2
    mean_d, mean_estimate = w @ d / w.sum(), w @ estimates / w.sum()
    slope = w @ ((d - mean_d) * (estimates - mean_estimate)) / (w @ (d - mean_d) ** 2)
    return mean_estimate - slope * mean_d


def over_ties(estimator, x, y, **options):
    """Average an estimator over every ordering of the rows within ties."""
    groups = [itertools.permutations(np.flatnonzero(x == value)) for value in np.unique(x)]
    orders = (np.concatenate(choice) for choice in itertools.product(*groups))
    return np.mean([estimator(x, y[order], **options) for order in orders])


def kernel_values(u, kernel, order, lower=-1, upper=1):
    """The kernel whose moments on [lower, upper] are 1, 0, ..., 0, by Gram-Schmidt."""
    nodes, quadrature = leggauss(20)
    nodes = lower + (upper - lower) * (nodes + 1) / 2
    quadrature = quadrature * (upper - lower) / 2 * (1 - nodes**2) ** POWERS[kernel]
    basis = [Polynomial.basis(k, domain=[lower, upper]) for k in range(order)]
    _, triangle = np.linalg.qr(
        np.sqrt(quadrature)[:, None] * np.transpose([p(nodes) for p in basis])
    )
    factor = np.linalg.solve(triangle, np.linalg.solve(triangle.T, [p(0) for p in basis]))
    values = Polynomial(factor, domain=[lower, upper])(u) * (1 - u**2) ** POWERS[kernel]
    return np.where(np.abs(u) <= 1, values, 0)


def kernel_matrix(x, z, bandwidth, kernel, order=2):
    return kernel_values((z - x[:, None]) / bandwidth, kernel, order) / bandwidth


def msw(x, y, bandwidth, kernel="epanechnikov"):
    n = len(y)
    k = kernel_matrix(x, x, bandwidth, kernel) * (1 - np.eye(n))
    density = k.sum(axis=1) / (n - 1)
    w = (1 / density[:, None] + 1 / density) / 2 * k
    return np.sum((y[:, None] - y) ** 2 * w) / (2 * n * (n - 1))


def modified_weights(x, bandwidth, kernel="epanechnikov", order=2, boundary="kernel"):
    margin = (x[-1] - x[0]) / (len(np.unique(x)) - 1) / 2
    a, b = x[0] - margin, x[-1] + margin
    if boundary != "kernel":
        images = [x, 2 * a - x, 2 * b - x] if boundary == "reflect" else [x]
        return sum(kernel_matrix(x, z, bandwidth, kernel, order) for z in images)
    limits = np.clip(np.transpose([a - x, b - x]) / bandwidth, -1, 1).astype(float)
    u = (x - x[:, None]) / bandwidth
    return np.array([kernel_values(u[i], kernel, order, *limits[i]) for i in range(len(x))])


def modified_msw(x, y, weights=None, balance=False, **options):
    w = modified_weights(x, **options) if weights is None else weights
    w = w * (1 - np.eye(len(y)))
    if balance:
        w = (w + w.T) / 2
        for _ in range(400):
            sums = w.sum(axis=1)
            w = w / np.sqrt(np.outer(sums, sums))
    return np.sum((y[:, None] - y) ** 2 * w) / (2 * w.sum())


def smoother_matrix(x, bandwidth, kernel="epanechnikov", order=2, degree=0):
    k = kernel_matrix(x, x, bandwidth, kernel, order)
    if degree == 1:
        d = x - x[:, None]
        s1, s2 = (np.sum(k * d**power, axis=1, keepdims=True) for power in (1, 2))
        k = np.where(s2 == 0, k, k * (s2 - s1 * d))
    return k / k.sum(axis=1, keepdims=True)


def hall_marron(x, y, **options):
    w = smoother_matrix(x, **options)
    return np.sum((y - w @ y) ** 2) / (len(y) - 2 * np.trace(w) + np.sum(w**2))


def risk(matrix, g, sigma, skewness, kurtosis):
    """The bias and variance in equation (11)."""
    d, trace = matrix, np.trace(matrix)
    diagonal = np.diag(np.diag(d))
    variance = (
        4 * sigma**2 * g @ d @ d @ g
        + 4 * g @ (d @ diagonal @ np.ones(len(g))) * sigma**3 * skewness
        + sigma**4 * np.trace(diagonal @ diagonal) * (kurtosis - 3)
        + 2 * sigma**4 * np.trace(d @ d)
    )
    return g @ d @ g / trace, variance / trace**2
