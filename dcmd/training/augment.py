"""Training views of a photo: what family albums look like, and stock photos do not."""

from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from dcmd.base.images import Image, squashed, turned

_SHAPES = (4 / 3, 4 / 3, 3 / 2, 16 / 9, 1, 3 / 4, 3 / 4, 3 / 4, 2 / 3, 9 / 16)
_SCANS = 0.2


def crop(image: Image, rng: Generator) -> Image:
    """Return the picture as another camera might have framed it."""
    height, width = image.shape[:2]
    if rng.random() < 0.25:
        # Mostly a slanted horizon, and now and then a camera held at arm's length.
        degrees = rng.normal(0, 5) if rng.random() < 0.8 else rng.uniform(-28, 28)
        tilt = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1 + abs(degrees) / 80)
        tilted = cv2.warpAffine(image, tilt, (width, height), borderMode=cv2.BORDER_REFLECT)
        image = cast(Image, tilted)
    shape = (width / height if rng.random() < 0.5 else rng.choice(_SHAPES)) * rng.uniform(0.9, 1.1)
    zoom = 1 - 0.35 * rng.random() ** 2
    crop_width = max(1, int(min(width, height * shape) * zoom))
    crop_height = max(1, int(min(height, width / shape) * zoom))
    # Near the centre, so that the subject which gave the photo its labels stays in view.
    left = int((width - crop_width) * rng.beta(2, 2))
    top = int((height - crop_height) * rng.beta(2, 2))
    return image[top : top + crop_height, left : left + crop_width]


def view(image: Image, needs: int, side: int, rng: Generator) -> Image:
    """Return a square view of an upright picture that needs the given clockwise turn."""
    if rng.random() < 0.5:
        image = cast(Image, cv2.flip(image, 1))
    if rng.random() < _SCANS:
        square = squashed(scanned(image, rng), side)
    else:
        square = _relight(squashed(image, side), rng)
    square = turned(square, -needs)
    if rng.random() < 0.06:
        # A camera prints the date along its own bottom edge, however it is held.
        date = "'{:02} {} {}".format(*rng.integers(1, (99, 13, 31)))
        colour = (30, 140, 255) if rng.random() < 0.7 else (255, 255, 255)
        cv2.putText(square, date, (side * 2 // 3, side - side // 16), 0, side / 650, colour)
    if rng.random() < 0.3:
        quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90)))
        return cast(Image, cv2.imdecode(cv2.imencode(".jpg", square, quality)[1], cv2.IMREAD_COLOR))
    return square


def scanned(image: Image, rng: Generator) -> Image:
    """Make an old print or slide: faded or grey, with a cast, and mostly inside a border."""
    saturation = 0 if rng.random() < 0.35 else rng.uniform(0.3, 1)
    fading = (rng.uniform(0, 0.35) * rng.uniform(0.7, 1.3, (3, 1))).clip(0, 1)
    cast_colour = rng.uniform(60, 200) + rng.normal((-25, -10, 30), 30)[:, None]
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.114, 0.587, 0.299])
    faded = cv2.transform(image, np.hstack([(1 - fading) * mixing, fading * cast_colour]))
    if rng.random() < 0.25:
        return cast(Image, faded)
    paper = rng.uniform(215, 255) + rng.normal((-5, 0, 2), 4)
    colour = paper if rng.random() < 0.65 else np.full(3, rng.uniform(0, 30))  # A slide's mount.
    sides = np.ones(4) if rng.random() < 0.5 else rng.uniform(0, 1.6, 4)
    top, bottom, left, right = map(int, sides * rng.uniform(0.01, 0.07) * max(image.shape))
    border = cv2.BORDER_CONSTANT
    framed = cv2.copyMakeBorder(faded, top, bottom, left, right, border, value=colour.tolist())
    return cast(Image, framed)


def _relight(square: Image, rng: Generator) -> Image:
    side = len(square)
    saturation = 0 if rng.random() < 0.07 else rng.uniform(0.65, 1.25)
    mixed = cv2.transform(square, saturation * np.eye(3) + (1 - saturation) / 3)
    curve = np.linspace(0, 1, 256)[:, None, None] ** rng.uniform(0.8, 1.3)
    curves = curve * rng.uniform(0.85, 1.15) * rng.normal(1, 0.04, 3)
    light = np.asarray(cv2.LUT(mixed, curves.astype(np.float32)))
    fault = rng.random()
    if fault < 0.06:  # Dark and noisy.
        light = light * rng.uniform(0.2, 0.55) + 0.012 * rng.standard_normal(light.shape, "f")
    elif fault < 0.12:  # Flash: a bright middle that falls off into darkness.
        y, x = np.indices((side, side)) / side - rng.uniform(0.3, 0.7, (2, 1, 1))
        light = light * (0.25 + 1.2 * np.exp(-(x * x + y * y) / 0.12))[..., None]
    elif fault < 0.18:  # A stage or a bar: coloured lamps, and deep shadows.
        lamps = cv2.resize(rng.uniform(0.1, 1.5, (2, 3, 3)).astype(np.float32), (side, side))
        light = light ** np.float32(rng.uniform(1.2, 2)) * lamps
    elif fault < 0.24:  # Shake or missed focus.
        across, down = rng.uniform(0.3, side / 80, 2)
        light = np.asarray(cv2.GaussianBlur(light, (0, 0), sigmaX=across, sigmaY=down))
    return to_image(light * 255)


def to_image(values: np.ndarray) -> Image:
    return np.asarray(values.clip(0, 255), dtype=np.uint8)
