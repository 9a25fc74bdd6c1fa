"""Find narrow peaks. Polynomials fit these badly, so it may be best to leave their sites out."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from varest._common import Array
from varest.adaptive.pilot import Noise
from varest.adaptive.sites import Sites

BASELINE = 21  # sites in the running median from which peaks rise
SHAPE = 0.45, 0.77, 0.45  # a narrow peak, as weights of unit length
# In standard deviations:
CLEAR = 3.5  # a match to that shape which marks a peak
TALL = 6  # among peaks, a point this high is one too, and has wider shoulders
HEIGHTS = 2.2, 3, 4  # the thresholds tried for a peak's top


def find_peaks(sites: Sites, z: Array, noise: Noise) -> NDArray[np.bool_]:
    """Mark the sites in and beside peaks, and likewise for dips."""
    from scipy.ndimage import median_filter

    if len(sites) < 2 * BASELINE:
        return np.zeros(len(sites), dtype=bool)
    z = z + noise.spikes
    baseline = median_filter(z / sites.root, BASELINE, mode="nearest")
    scores = (z - baseline * sites.root) / np.sqrt(noise.variance * noise.level)
    peaks, dips = np.zeros((2, len(sites)), dtype=bool)
    for side, marked in (scores, peaks), (-scores, dips):
        if _has_peaks(side):
            # Capped, so that one outlier is no peak without its neighbours.
            matches = np.convolve(np.minimum(side, CLEAR), SHAPE, "same") > CLEAR
            marked |= np.convolve(matches, [True] * 3, "same")
            marked |= np.convolve(side > TALL, [True] * 5, "same")
    # Many of both kinds are the crests and troughs of an oscillation, which the fit can follow.
    return np.asarray((peaks | dips) & (min(peaks.mean(), dips.mean()) < 0.08))


def _has_peaks(scores: Array) -> bool:
    """Test whether the neighbours of high points are raised too, significantly and by much.

    Independent errors leave them at zero on average, however heavy their tails.
    """
    tops = 1 + np.flatnonzero(scores[1:-1] > HEIGHTS[0])
    tops = tops[scores[tops] > np.maximum(scores[tops - 1], scores[tops + 1])]
    capped = np.clip(scores, -2.5, 2.5)
    capped -= capped.mean()  # a median lies below the mean of skewed errors
    for height in HEIGHTS:
        tops = tops[scores[tops] > height]
        beside = capped[[tops - 1, tops + 1]]
        if beside.sum() > max(2.8 * np.sqrt(beside.size), 0.7 * beside.size):
            return True
    return False
