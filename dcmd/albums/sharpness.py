"""How wide a picture's steepest edges are, in the direction in which they are widest.

Smoothing flattens a sharp edge a great deal, and a blurred one hardly at all. So the ratio of the
steepest slopes after and before tells the width of the edges, whatever the exposure, and however
much of the picture is plain or soft. Shake leaves the edges along it sharp, hence the directions.
"""

import math

import cv2
import numpy as np

from dcmd.base.images import Image

WORKING_PIXELS = 500_000
"""A larger picture is measured at this size, about what a screen shows of it at a glance."""
_SMOOTHING = 2.5
_DIRECTIONS = 8
_STEEP_PIXELS = 0.2
"""How many pixels make the steepest edges, for each pixel of the picture's side."""
_FAINTEST_EDGE = 16
"""In grey levels. A direction with no stronger edge shows nothing but sky, haze or noise."""
_INSIDE = slice(8, -8)  # Filters make up what lies beyond the frame.
_LEAST_SIDE = 48


def edge_width(image: Image) -> float | None:
    """About 2 for a sharp picture, and 5 for a smear. None if it has no edges to judge by."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    scale = min(1.0, math.sqrt(WORKING_PIXELS / grey.size))
    if min(grey.shape) * scale < _LEAST_SIDE:
        return None
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    slopes = [cv2.Scharr(grey, cv2.CV_32F, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1))]
    smoothed = [cv2.GaussianBlur(slope, (0, 0), _SMOOTHING) for slope in slopes]
    widths = []
    for angle in np.arange(_DIRECTIONS) * math.pi / _DIRECTIONS:
        height = _steepest(smoothed, angle) * _SMOOTHING * math.sqrt(2 * math.pi)
        if height >= _FAINTEST_EDGE:
            widths.append(height / max(_steepest(slopes, angle), 1))
    return max(widths, default=None)


def _steepest(slopes: list[np.ndarray], angle: float) -> float:
    across, down = (slope[_INSIDE, _INSIDE] for slope in slopes)
    along = np.abs(cv2.addWeighted(across, math.cos(angle), down, math.sin(angle), 0))
    rank = round(_STEEP_PIXELS * math.sqrt(along.size))
    return float(np.partition(along.ravel(), -rank)[-rank])
