"""Quadratic forms y'Dy with tr D = 1, equation (2), each held without its n-by-n matrix.

Evaluation and exact risk are written once for each kind of form; an estimator only chooses weights.
"""

from varest.forms.base import Form, Risk

__all__ = ["Form", "Risk"]
