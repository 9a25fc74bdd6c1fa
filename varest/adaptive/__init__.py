"""The method behind `estimate`: fit the mean with as little as it needs, and measure the rest.

`pilot` gauges the noise by differences. `partition` cuts x into pieces, each with a polynomial of
its own degree, so that jumps and narrow peaks cost a few residuals and nothing else. `cycles` adds
sinusoids, and `spectrum` checks that only noise is left; `search` puts these in order. The variance
is the residual sum of squares over its degrees of freedom, which `form` offers as y'Dy.
"""

from varest.adaptive.fitting import AdaptiveFit, fit, fit_without_spikes

__all__ = ["AdaptiveFit", "fit", "fit_without_spikes"]
