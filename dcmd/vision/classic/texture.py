"""How strong a picture's edges are and how they line up, whichever way it is turned."""

from typing import cast

import cv2
import numpy as np

from dcmd.base.images import Floats, Image

DIRECTIONS = 8
_STRENGTHS = 6
_SCALES = 3


def gradients(grey: Floats) -> tuple[Floats, Image]:
    """Return each pixel's edge strength, and its direction in eighths of a half turn."""
    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    direction = np.rint(angle * (DIRECTIONS / np.pi)).astype(np.uint8) % DIRECTIONS
    return cast(Floats, strength), direction


def texture(picture: Image) -> Floats:
    """Return the square roots of histograms of edge strength and direction, at three scales."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.float32)
    histograms = []
    for scale in range(_SCALES):
        size = grey.shape[1] >> scale, grey.shape[0] >> scale
        small = cast(Floats, cv2.resize(grey, size, interpolation=cv2.INTER_AREA))
        strength, direction = gradients(small)
        octave = (np.log2(strength + 1) - 3).clip(0, _STRENGTHS - 1).astype(np.uint8)
        # A flat pixel has no direction. Counting it as 0 would tell the turns apart.
        bins = np.where(strength > 0, octave * DIRECTIONS + direction, _STRENGTHS * DIRECTIONS)
        counts = np.bincount(bins.ravel(), minlength=_STRENGTHS * DIRECTIONS + 1) / small.size
        histogram = counts[:-1].reshape(_STRENGTHS, DIRECTIONS)
        histogram[0] += counts[-1] / DIRECTIONS
        histograms.append(histogram)
    shares = np.array(histograms, np.float32)
    # Adding the mirror image leaves five directions, from level to plumb. A turn reverses them.
    folded = np.sqrt(shares[..., :5] + shares[..., [0, 7, 6, 5, 4]])
    turned = folded[..., ::-1]
    return np.dstack([np.maximum(folded, turned)[..., :3], np.minimum(folded, turned)[..., :2]])
