"""The method behind `estimate`: fit the mean with as little as it needs, and measure the rest.

`pilot` gauges the noise by differences. `tree` and `pruning` cut x into pieces, each with a
polynomial of its own degree, so that a jump or a burst costs a few residuals and nothing else.
`cycles` adds sinusoids, `spectrum` tests whether only noise is left, and `search` puts these steps
in order. The variance is the residual sum of squares over its degrees of freedom: `residuals` and
`form` write that as y'Dy. `fitting` is the way in; it also tries leaving out the narrowest `peaks`.
`checks` words the warnings.
"""

from varest.adaptive.checks import doubt
from varest.adaptive.fitting import AdaptiveFit, fit, fit_without_spikes

__all__ = ["AdaptiveFit", "doubt", "fit", "fit_without_spikes"]
