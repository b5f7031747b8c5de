"""Drawn pictures with an up and a category, so that training is tested without photos."""

import cv2
import numpy as np

from dcmd.vision.evidence import CATEGORIES

GROUND = dict(
    zip(
        CATEGORIES,
        [(40, 90, 40), (90, 90, 90), (150, 70, 10), (90, 120, 190), (120, 20, 130)],
        strict=True,
    )
)


def scene(category, rng, size=(96, 72)):
    """A bright sky over mottled ground of the category's colour."""
    width, height = size
    picture = cv2.resize(rng.normal(GROUND[category], 18, (12, 16, 3)), size)
    picture[: int(height * rng.uniform(0.3, 0.5))] = rng.normal((235, 215, 190), 8)
    return (picture + rng.normal(0, 3, (height, width, 3))).clip(0, 255).astype(np.uint8)


def write_scenes(folder, each, seed):
    rng = np.random.default_rng(seed)
    for category in CATEGORIES:
        (folder / category).mkdir(parents=True)
        for number in range(each):
            cv2.imwrite(str(folder / category / f"{number}.png"), scene(category, rng))
    return folder


def blotches(seed, size=(144, 108)):
    """A picture with no symmetry, whose channels span different ranges."""
    coarse = np.random.default_rng(seed).integers((0, 40, 90), (256, 200, 160), (9, 11, 3))
    return cv2.resize(coarse.astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
