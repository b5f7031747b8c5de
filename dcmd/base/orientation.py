"""The eight EXIF orientations."""

from typing import cast

import cv2

from dcmd.base.images import TURNS, Image, turned

# Each step along a ring turns the displayed picture a quarter clockwise.
_PLAIN, _MIRRORED = (1, 6, 3, 8), (2, 7, 4, 5)


def compose(orientation: int, degrees: int) -> int:
    """The tag after a further clockwise turn of the displayed picture."""
    ring = _MIRRORED if orientation in _MIRRORED else _PLAIN
    return ring[(ring.index(orientation) + degrees // 90) % 4]


def displayed(image: Image, orientation: int) -> Image:
    """The stored picture as a viewer shows it."""
    ring = _MIRRORED if orientation in _MIRRORED else _PLAIN
    if ring is _MIRRORED:
        image = cast(Image, cv2.flip(image, 1))
    return turned(image, 90 * ring.index(orientation))


def turn_between(before: int, after: int) -> int | None:
    """The clockwise turn that leads from one tag to the other. None if it takes a mirror too."""
    return next((turn for turn in TURNS if compose(before, turn) == after), None)
