"""Long series need memory in proportion to n, and no n-by-n matrix."""

import tracemalloc

import numpy as np
import pytest

import varest

N = 200_000
CALLS = {
    "rice": {},
    "hkt": {"order": 4},
    "tong_wang": {"max_lag": 400},
    "msw": {"bandwidth": 0.3},
    "modified_msw": {"bandwidth": 0.01},
}
EXCESS = {"rice": 1 / 2, "hkt": 1 / 8, "tong_wang": 0, "msw": 0, "modified_msw": 0}  # in the limit


@pytest.mark.parametrize("name", CALLS)
def test_estimate_and_exact_risk_on_a_long_uneven_design(name):
    rng = np.random.default_rng(0)
    x, y = rng.random(N), rng.standard_normal(N)
    tracemalloc.start()
    try:
        result = getattr(varest, name)(x, y, **CALLS[name])
        risk = result.form.risk(0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 500 * N  # bytes: half a gigabyte for each million points
    assert abs(result.variance - 1) < 4 * risk.variance**0.5
    assert risk.relative_error == pytest.approx(EXCESS[name], abs=0.005)
