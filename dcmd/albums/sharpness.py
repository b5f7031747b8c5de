"""How wide a picture's steepest edges are, in the direction in which they are widest.

Smoothing flattens a sharp edge a great deal, and a blurred one hardly at all. So the ratio of the
steepest slopes after and before tells the width of the edges, whatever the exposure, and however
much of the picture is plain or soft. Shake leaves the edges along it sharp, hence the directions.

Two things have steep edges in any photo, and are left out: what a camera stamps along one side, and
lamps, which burn out the sensor even as they streak across it.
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
_MARGIN = 0.2
"""The share of the frame, from any one side, in which a date or a caption may stand."""
_BURNT_OUT = 240
_LAMP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def edge_width(image: Image) -> float | None:
    """About 2 for a sharp picture, and 5 for a smear. None if it has no edges to judge by."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    scale = min(1.0, math.sqrt(WORKING_PIXELS / grey.size))
    if min(grey.shape) * scale < _LEAST_SIDE:
        return None
    grey = _without_lamps(cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    slopes = [cv2.Scharr(grey, cv2.CV_32F, *axis, scale=1 / 32) for axis in ((1, 0), (0, 1))]
    smoothed = [cv2.GaussianBlur(slope, (0, 0), _SMOOTHING) for slope in slopes]
    widths: list[float] = []
    for angle in np.arange(_DIRECTIONS) * math.pi / _DIRECTIONS:
        heights = _steepest(smoothed, angle) * _SMOOTHING * math.sqrt(2 * math.pi)
        widths += (heights / _steepest(slopes, angle).clip(1))[heights >= _FAINTEST_EDGE].tolist()
    return max(widths, default=None)


def _without_lamps(grey: np.ndarray) -> np.ndarray:
    is_near = cv2.dilate((grey >= _BURNT_OUT).astype(np.uint8), _LAMP)
    return np.where(is_near, cv2.morphologyEx(grey, cv2.MORPH_OPEN, _LAMP), grey)


def _steepest(slopes: list[np.ndarray], angle: float) -> np.ndarray:
    """Four answers: without the top margin, the bottom one, the left one and the right one."""
    across, down = (slope[_INSIDE, _INSIDE] for slope in slopes)
    along = np.abs(cv2.addWeighted(across, math.cos(angle), down, math.sin(angle), 0))
    rank = round(_STEEP_PIXELS * math.sqrt(along.size * (1 - _MARGIN)))
    rows, columns = ([int(n * _MARGIN), n - int(n * _MARGIN)] for n in along.shape)
    cells = [np.hsplit(band, columns) for band in np.vsplit(along, rows)]
    tops = np.array([[np.partition(cell.ravel(), -rank)[-rank:] for cell in row] for row in cells])
    parts = np.stack([part.ravel() for part in (tops[1:], tops[:2], tops[:, 1:], tops[:, :2])])
    return np.asarray(np.partition(parts, -rank)[:, -rank])
