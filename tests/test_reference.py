"""The Nile's flows against values from R: sm 2.2-6.0, lokern 1.1-12 and VarED 1.0.0.

They are sm.sigma(nbins=0) squared, the mean square of varNPreg's interior residuals, and vardif.
"""

import pytest
from statsmodels.datasets import nile

import varest

ORDINARY = [
    13998.7676767677,
    13206.3571428571,
    12990.4304123711,
    12818.8553571429,
    12610.2040100251,
    12381.7410426453,
]
TONG_WANG = {  # by number of lags and order
    (2, 1): 13023.6392152821,
    (3, 1): 13950.491851505,
    (4, 1): 14369.5148905707,
    (5, 1): 15228.1051200046,
    (10, 1): 17404.0917786026,
    (5, 2): 14612.4702087538,
    (5, 3): 14602.516390344,
    (10, 2): 16782.7815990078,
    (10, 3): 16496.1498110804,
}
CASES = [
    (varest.rice, {}, 13998.7676767677),
    (varest.gsj, {}, 13206.3571428571),
    *((varest.hkt, {"order": r, "sequence": "ordinary"}, v) for r, v in enumerate(ORDINARY, 1)),
    *((varest.tong_wang, {"max_lag": m, "order": r}, v) for (m, r), v in TONG_WANG.items()),
]


@pytest.mark.parametrize(("estimator", "options", "expected"), CASES)
def test_nile(estimator, options, expected):
    flows = nile.load_pandas().data
    result = estimator(flows.year, flows.volume, **options)
    assert result.variance == pytest.approx(expected, rel=1e-8)
