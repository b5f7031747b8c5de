"""Bhatt et al.'s orientation features: 2 moments of 15 channels over 131 regions."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from dcmd.base.images import Floats, Image

Indices = NDArray[np.intp]

# Channels 0 to 8 are planes of pixels: R, G, B, Y, I, Q, intensity, horizontal and vertical edges.
# Channels 9 to 14 are the first six stretched to span 0 to 255, which only rescales their moments.
_FROM_BGR = np.array(
    [
        (0, 0, 1),
        (0, 1, 0),
        (1, 0, 0),
        (0.114, 0.587, 0.299),
        (-0.270, -0.230, 0.500),
        (0.298, -0.500, 0.202),
        (1 / 3, 1 / 3, 1 / 3),
    ],
    np.float32,
)
_I, _Q, _INTENSITY, _HORIZONTAL, _VERTICAL, _PLANES = range(4, 10)
CHANNELS = 15

_SPAN = 60  # Regions are in 60ths of a side, which 1 to 6 all divide.
_PARTS = [[(_SPAN * i // n, _SPAN * (i + 1) // n) for i in range(n)] for n in range(1, 7)]
REGIONS = [
    *((*rows, *columns) for parts in _PARTS for rows in parts for columns in parts),
    *((*rows, 0, _SPAN) for parts in _PARTS[1:] for rows in parts),
    *((0, _SPAN, *columns) for parts in _PARTS[1:] for columns in parts),
]
"""Top, bottom, left and right of 91 squares, 20 horizontal slices and 20 vertical ones."""
_LINES = np.array(sorted({line for region in REGIONS for line in region}))
_BOUNDS = np.searchsorted(_LINES, REGIONS).T
_SIGNS = np.array([1.0, 1.0, -1.0, -1.0])

SHAPE = (2, CHANNELS, len(REGIONS))
"""Features are numbered by moment (mean, standard deviation), then channel, then region."""
FEATURES = 2 * CHANNELS * len(REGIONS)
STEPS = 8
"""Values are whole numbers of this many steps to a grey level."""
LEVELS = 256 * STEPS


def _views() -> Indices:
    same = np.arange(FEATURES).reshape(SHAPE)
    turn = same[..., [REGIONS.index((_SPAN - r, _SPAN - x, t, b)) for t, b, x, r in REGIONS]]
    turn[:, [_HORIZONTAL, _VERTICAL]] = turn[:, [_VERTICAL, _HORIZONTAL]]
    mirror = same[..., [REGIONS.index((t, b, _SPAN - r, _SPAN - x)) for t, b, x, r in REGIONS]]
    turns = [same.ravel()]
    for _ in range(3):
        turns.append(turns[-1][turn.ravel()])
    return np.array([turns, [view[mirror.ravel()] for view in turns]]).transpose(2, 0, 1).copy()


VIEWS = _views()
"""`values[VIEWS[:, m, t]]` are the features after t clockwise quarter turns, then m mirrorings."""


class Moments:
    """Measures the given features, and computes only the planes that they need."""

    def __init__(self, features: Indices) -> None:
        moment, channel, region = np.unravel_index(features, SHAPE)
        # A patch is one region of one plane. Up to four features share its sums.
        patches, patch = np.unique(channel % _PLANES * len(REGIONS) + region, return_inverse=True)
        plane, self._region = np.divmod(patches, len(REGIONS))
        self.planes = sorted(set(plane.tolist()))
        self._source = moment * len(patches) + patch
        self._scale = moment * CHANNELS + channel
        top, bottom, left, right = _BOUNDS[:, self._region]
        self._corners = np.ravel_multi_index(
            (plane, [bottom, top, top, bottom], [right, left, right, left]),
            (_PLANES, len(_LINES), len(_LINES)),
        )

    def measure(self, picture: Image) -> NDArray[np.uint16]:
        """Return the features of a picture whose sides are even."""
        # Rounding halves to even keeps the lines symmetric, so that VIEWS is exact.
        rows, columns = (np.rint(_LINES * side / _SPAN).astype(int) for side in picture.shape[:2])
        crossings = (rows[:, None] * (picture.shape[1] + 1) + columns).ravel()
        integrals = np.zeros((2, _PLANES, len(crossings)))
        lows, gains = np.zeros(SHAPE[:2]), np.full(SHAPE[:2], float(STEPS))
        for index, plane in _planes(picture, self.planes):
            sums, squares = cv2.integral2(plane, sdepth=cv2.CV_64F, sqdepth=cv2.CV_64F)
            integrals[:, index] = sums.take(crossings), squares.take(crossings)
            if index + _PLANES < CHANNELS:
                low, high = plane.min(), plane.max()
                lows[0, index + _PLANES] = low
                gains[:, index + _PLANES] *= 255 / max(high - low, 1)
        top, bottom, left, right = _BOUNDS
        areas = (rows[bottom] - rows[top]) * (columns[right] - columns[left])
        mean, square = (
            _SIGNS @ integral.take(self._corners) / areas.take(self._region)
            for integral in integrals
        )
        values = np.take([mean, np.sqrt(np.maximum(square - mean * mean, 0))], self._source)
        steps = (values - lows.take(self._scale)) * gains.take(self._scale)
        return np.asarray(steps + 0.5, np.uint16)


def _planes(picture: Image, wanted: list[int]) -> Iterator[tuple[int, Floats]]:
    colours = np.array(cv2.split(picture), np.float32).reshape(3, -1)
    for index in wanted:
        plane = (_FROM_BGR[min(index, _INTENSITY)] @ colours).reshape(picture.shape[:2])
        if index in (_I, _Q):
            plane += 127.5
        elif index in (_HORIZONTAL, _VERTICAL):
            across = int(index == _VERTICAL)
            plane = np.abs(cv2.Sobel(plane, cv2.CV_32F, across, 1 - across, scale=1 / 4))
        yield index, plane
