"""What is timed: the samples, our calls, their peers and the targets."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PyAstronomy import pyasl
from scipy.interpolate import make_smoothing_spline
from statsmodels.nonparametric.kernel_regression import KernelReg

import varest

Call = Callable[[np.ndarray, np.ndarray], Any]

SIZES = tuple(10**k for k in range(2, 8))
DESIGNS = ("equidistant", "uneven", "unsorted", "tied")


def up_to(n: int, *designs: str) -> dict[str, int]:
    """The largest n on each design; by default, on all of them."""
    return dict.fromkeys(designs or DESIGNS, n)


# To keep a run near ten minutes, 10^7 is for the uneven design, which has no shortcut.
USUAL = up_to(10**6) | up_to(10**7, "uneven")


class Peer(NamedTuple):
    name: str
    call: Call | None  # None for those in peers.R
    target: float  # its time over ours should be at least this, on sorted x ...
    target_sizes: tuple[int, ...] = SIZES  # ... of these sizes
    largest: dict[str, int] = USUAL


class Contest(NamedTuple):
    """Calls and peers that take turns on one sample."""

    calls: dict[str, Call]
    peers: tuple[Peer, ...] = ()
    largest: dict[str, int] = USUAL
    columns: int = 1  # a table of series has as many rows
    slow: bool = False


def sample(design: str, n: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """5 sin(2 pi x) plus standard normal noise. The tied design has about four rows to each x."""
    rng = np.random.default_rng(n)
    x = np.arange(1, n + 1) / n if design == "equidistant" else rng.random(n)
    if design == "tied":
        x = np.floor(x * (n // 4)) / (n // 4)
    if design != "unsorted":
        x.sort()
    y = 5 * np.sin(2 * np.pi * x)[:, None] + rng.normal(size=(n, columns))
    return x, y if columns > 1 else y.ravel()


def in_order(call: Call) -> Call:
    """Sort for a peer that cannot, and only when that is needed."""

    def sorting(x: np.ndarray, y: np.ndarray) -> Any:
        rows = np.argsort(x) if (x[1:] < x[:-1]).any() else slice(None)
        return call(x[rows], y[rows])

    return sorting


def loop_over_lags(x: np.ndarray, y: np.ndarray) -> float:
    n = len(y)
    lags = np.arange(1, math.isqrt(n) + 1)
    estimates = [(step := y[k:] - y[:-k]) @ step / (2 * (n - k)) for k in lags]
    return float(np.polyfit(lags**2, estimates, 1, w=np.sqrt(n - lags))[1])


def with_root_n_lags(x: np.ndarray, y: np.ndarray) -> Any:
    return varest.tong_wang(x, y, max_lag=math.isqrt(len(x)))


def with_bandwidth(estimator: Callable[..., Any], bandwidth: Callable[[int], float]) -> Call:
    return lambda x, y: estimator(x, y, bandwidth=bandwidth(len(x)))


def with_interval(call: Call) -> Call:
    return lambda x, y: call(x, y).confidence_interval()


def column_by_column(call: Call) -> Call:
    return lambda x, y: [call(x, column) for column in y.T]


def plot(x: np.ndarray, y: np.ndarray) -> None:
    figure = Figure()
    varest.estimate(x, y).plot(figure.subplots())
    FigureCanvasAgg(figure).draw()


DIFFERENCES: dict[str, Call] = {"gsj": varest.gsj, "rice": varest.rice, "hkt": varest.hkt}
BANDWIDTHS = {"20/n": lambda n: 20 / n, "2/√n": lambda n: 2 / n**0.5, "1/4": lambda n: 0.25}
KERNELS = {
    f"{estimator.__name__}, h = {label}": with_bandwidth(estimator, bandwidth)
    for estimator in (varest.msw, varest.modified_msw, varest.hall_marron)
    for label, bandwidth in BANDWIDTHS.items()
}
TUNED: dict[str, Call] = {
    **DIFFERENCES,
    "tong_wang, √n lags": with_root_n_lags,
    **{name: call for name, call in KERNELS.items() if name.endswith("2/√n")},
    "smoothing_spline, λ given": partial(varest.smoothing_spline, penalty=1e-6),
}

BETA_SIGMA = Peer(
    "PyAstronomy beta-sigma",
    lambda x, y: pyasl.BSEqSamp().betaSigma(y, 1, 1),
    target=2,
    largest=up_to(10**6, "equidistant"),  # its variant for other designs is slower still
)
KERNEL_REG = Peer(
    "statsmodels KernelReg",
    lambda x, y: KernelReg(y, x, "c", reg_type="lc").fit(),
    target=50,
    target_sizes=(10**3,),
    largest=up_to(10**3),
)
SCIPY_SPLINE = Peer(
    "SciPy make_smoothing_spline",
    in_order(make_smoothing_spline),
    target=10,
    largest=up_to(10**3, *DESIGNS[:3]),  # it refuses ties, and fails at 10^4
)
EVERYWHERE = up_to(10**7)
FEWER = up_to(10**4) | up_to(10**7, "uneven")

CONTESTS = [
    Contest(
        DIFFERENCES,
        (
            Peer("lokern::varNPreg", None, 2, (10**6,), EVERYWHERE),
            Peer("sm::sm.sigma", None, 2),
            BETA_SIGMA,
        ),
        EVERYWHERE,
    ),
    Contest(
        {"tong_wang, √n lags": with_root_n_lags},
        (Peer("NumPy loop over lags", in_order(loop_over_lags), 10, (10**6,), up_to(10**6)),),
    ),
    # These have no peer, so varNPreg is a yardstick: they may take 20 times its time.
    Contest(KERNELS, (Peer("lokern::varNPreg", None, 1 / 20, (10**6,)),)),
    Contest({"hall_marron, automatic": varest.hall_marron}, (KERNEL_REG,), FEWER, slow=True),
    Contest(
        {"smoothing_spline": varest.smoothing_spline},
        (Peer("stats::smooth.spline", None, 2, SIZES[3:]), SCIPY_SPLINE),
    ),
    Contest({"estimate": varest.estimate}, (Peer("mgcv::bam", None, 2),)),
    Contest(
        {
            "estimate, robust": partial(varest.estimate, robust=True),
            "tong_wang, automatic": varest.tong_wang,
            "msw, automatic": varest.msw,
            "modified_msw, automatic": varest.modified_msw,
            "estimate with interval": with_interval(varest.estimate),
            "gsj with interval": with_interval(varest.gsj),
            "modified_msw with interval": with_interval(KERNELS["modified_msw, h = 2/√n"]),
            "estimate with plot": plot,
            "compare": varest.compare,
        },
        largest=FEWER,
        slow=True,
    ),
    *(
        Contest(
            {f"{name}, 1,000 columns": call},
            (Peer("loop over columns", column_by_column(call), 5),),
            up_to(10**3, "equidistant", "uneven"),
            columns=1000,
        )
        for name, call in TUNED.items()
    ),
]
