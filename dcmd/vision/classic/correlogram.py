"""The colour correlogram: how often each pair of colours lies a given distance apart."""

from typing import cast

import cv2
import numpy as np

from dcmd.base.images import Floats, Image

COLOURS = 12
DISTANCES = (1, 3, 7, 15)
_BITS = 5  # Of each of blue, green and red, in the table that finds a pixel's nearest colour.
_CHROMA_GAIN = 2.5  # Without it, most of the codebook goes to shades of grey.
_RARE = 0.005  # A colour with a smaller share than this is mostly noise, so it is damped.


def perceptual(pixels: Image) -> Floats:
    """Map rows of BGR to the space that colours are clustered in: lightness and two opponents."""
    blue, green, red = pixels.T.astype(np.float32)
    warmth, greenness = (red - blue) / 2, (2 * green - red - blue) / 4
    chroma = np.array([warmth, greenness * 1.5])
    return np.array([(red + 2 * green + blue) / 4, *(_CHROMA_GAIN * chroma)], np.float32).T


def colour_table(codebook: Floats) -> Image:
    """Return the nearest codebook colour for each cell of the BGR cube."""
    cells = np.indices((1 << _BITS,) * 3).reshape(3, -1).T
    centres = perceptual(((2 * cells + 1) << (7 - _BITS)).astype(np.uint8))
    distances = np.square(centres[:, None] - codebook).sum(axis=2)
    return cast(Image, distances.argmin(axis=1).astype(np.uint8))


def correlogram(picture: Image, table: Image) -> Floats:
    """Return distances x colours x colours, which no quarter turn or mirroring changes.

    Each is the probability that a pixel at that distance from the first colour has the second.
    """
    blue, green, red = np.array(cv2.split(picture >> (8 - _BITS)), np.uint16)
    colours = table.take((blue << 2 * _BITS) | (green << _BITS) | red)
    counts = np.array(
        [
            _pairs(colours[:, :-k], colours[:, k:])
            + _pairs(colours[:-k], colours[k:])
            + _pairs(colours[:-k, :-k], colours[k:, k:])
            + _pairs(colours[:-k, k:], colours[k:, :-k])
            for k in DISTANCES
        ]
    )
    counts = counts + counts.transpose(0, 2, 1)
    shares = counts / counts.sum(axis=(1, 2), keepdims=True)
    return cast(Floats, shares / (shares.sum(axis=2, keepdims=True) + _RARE))


def _pairs(first: Image, second: Image) -> Floats:
    counts = cv2.calcHist([first * COLOURS + second], [0], None, [256], [0, 256])
    return cast(Floats, counts.ravel()[: COLOURS * COLOURS].reshape(COLOURS, COLOURS))
