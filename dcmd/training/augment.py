"""Training views of a photo: what family albums look like, and stock photos do not."""

import string
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from dcmd.base.images import Image, turned

_SHAPES = (4 / 3, 4 / 3, 3 / 2, 16 / 9, 1, 3 / 4, 3 / 4, 3 / 4, 2 / 3, 9 / 16)


def view(image: Image, needs: int, side: int, rng: Generator) -> Image:
    """Return a square view of an upright picture that needs the given clockwise turn."""
    square = cv2.resize(_crop(image, rng), (side, side), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.5:
        square = square[:, ::-1]
    square = turned(_relight(cast(Image, square), rng), -needs)
    if rng.random() < 0.06:
        # A camera prints the date along its own bottom edge, however it is held.
        date = "'{:02} {} {}".format(*rng.integers(1, (99, 13, 31)))
        colour = (30, 140, 255) if rng.random() < 0.7 else (255, 255, 255)
        cv2.putText(square, date, (side * 2 // 3, side - side // 16), 0, side / 650, colour)
    if rng.random() < 0.3:
        quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90)))
        return cast(Image, cv2.imdecode(cv2.imencode(".jpg", square, quality)[1], cv2.IMREAD_COLOR))
    return square


def without_up(image: Image, rng: Generator) -> Image:
    """Make a picture that dcmd must leave alone: a blank frame, a texture or a document."""
    kind = rng.random()
    if kind < 0.25:
        level = rng.choice((2, 10, 25, 128, 250)) + rng.normal(0, 4, 3)
        shading = cv2.resize(rng.normal(0, 4, (3, 3, 1)), (160, 160))[..., None]
        return _to_image(level + shading + rng.normal(0, rng.uniform(0, 5), (160, 160, 3)))
    if kind < 0.6:
        size = max(2, int(min(image.shape[:2]) * rng.uniform(0.06, 0.16)))
        top, left = (rng.integers(0, length - size + 1) for length in image.shape[:2])
        patch = image[top : top + size, left : left + size]
        return np.pad(patch, ((0, size * int(rng.integers(0, 6))),) * 2 + ((0, 0),), "symmetric")
    return _document(image, rng)


def _document(background: Image, rng: Generator) -> Image:
    canvas = cast(Image, cv2.resize(background, (480, 480)))
    margin = int(rng.integers(0, 40))
    paper = _to_image(rng.uniform(170, 255) + rng.normal(0, 8, 3))
    canvas[margin : 480 - margin, margin : 480 - margin] = paper
    pitch, ink = int(rng.integers(7, 28)), rng.uniform(0, 90, 3).tolist()
    letters = list(string.ascii_lowercase * 2 + string.digits + " " * 14)
    for baseline in range(margin + 40, 450 - margin, pitch):
        length = (400 - 2 * margin) * 2.7 / pitch * min(1, rng.uniform(0, 3))
        line = "".join(rng.choice(letters, int(length)))
        cv2.putText(canvas, line, (margin + 30, baseline), 0, pitch / 42, ink)
    return canvas


def _crop(image: Image, rng: Generator) -> Image:
    height, width = image.shape[:2]
    if rng.random() < 0.3:
        tilt = cv2.getRotationMatrix2D((width / 2, height / 2), rng.normal(0, 5), 1.06)
        tilted = cv2.warpAffine(image, tilt, (width, height), borderMode=cv2.BORDER_REFLECT)
        image = cast(Image, tilted)
    shape = width / height if rng.random() < 0.25 else rng.choice(_SHAPES) * rng.uniform(0.9, 1.1)
    zoom = 1 - 0.4 * rng.random() ** 2
    crop_width = max(1, int(min(width, height * shape) * zoom))
    crop_height = max(1, int(min(height, width / shape) * zoom))
    # Near the centre, so that the subject which gave the photo its category stays in view.
    left = int((width - crop_width) * rng.beta(2, 2))
    top = int((height - crop_height) * rng.beta(2, 2))
    return image[top : top + crop_height, left : left + crop_width]


def _relight(square: Image, rng: Generator) -> Image:
    side = len(square)
    saturation = 0 if rng.random() < 0.07 else rng.uniform(0.65, 1.25)
    mixed = cv2.transform(square, saturation * np.eye(3) + (1 - saturation) / 3)
    curve = np.linspace(0, 1, 256)[:, None, None] ** rng.uniform(0.8, 1.3)
    curves = curve * rng.uniform(0.85, 1.15) * rng.normal(1, 0.04, 3)
    light = np.asarray(cv2.LUT(mixed, curves.astype(np.float32)))
    fault = rng.random()
    if fault < 0.07:  # Dark and noisy.
        light = light * rng.uniform(0.2, 0.55) + 0.012 * rng.standard_normal(light.shape, "f")
    elif fault < 0.13:  # Flash: a bright middle that falls off into darkness.
        y, x = np.indices((side, side)) / side - rng.uniform(0.3, 0.7, (2, 1, 1))
        light = light * (0.25 + 1.2 * np.exp(-(x * x + y * y) / 0.12))[..., None]
    elif fault < 0.19:  # A faded print with a colour cast.
        light = light * rng.uniform(0.5, 0.8) + rng.uniform(0.05, 0.25, 3)
    elif fault < 0.27:  # Shake or missed focus.
        across, down = rng.uniform(0.3, side / 80, 2)
        light = np.asarray(cv2.GaussianBlur(light, (0, 0), sigmaX=across, sigmaY=down))
    return _to_image(light * 255)


def _to_image(values: np.ndarray) -> Image:
    return np.asarray(values.clip(0, 255), dtype=np.uint8)
