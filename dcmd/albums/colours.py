"""A photo's colours by name, from its sketch, and groups of like colour."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.scope import EVERYTHING, Scope

COLOURS = (
    *("red", "orange", "yellow", "green", "blue", "purple", "pink"),
    *("brown", "white", "grey", "black"),
)
# Nearly every photo has shadows and dull ground, and nobody calls them its colour.
_SALIENCE = np.array([2, 2, 2, 1.2, 1.2, 2, 2, 0.7, 0.8, 0.5, 0.7])
_MAIN_SHARE = 0.2
_MOST_MAIN_COLOURS = 3
_SMALLEST_PAIR_GROUP = 5
_LEVELS = 32
_PLACE_VALUES = np.array([_LEVELS**2, _LEVELS, 1])


@dataclass(frozen=True)
class ColourGroup:
    colours: tuple[str, ...]
    """One or two of COLOURS."""
    photo_ids: list[int]

    @property
    def name(self) -> str:
        return " and ".join(self.colours)


def colour_groups(catalogue: Catalogue, scope: Scope = EVERYTHING) -> list[ColourGroup]:
    """Put each photo that has a sketch in one group, by its two main colours. Largest first."""
    by_pair: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for photo_id, sketch in scope.with_sketch().rows(catalogue, "id", "sketch"):
        by_pair[main_colours(sketch)[:2]].append(photo_id)
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for pair, photo_ids in by_pair.items():
        size = len(photo_ids) + len(by_pair.get(pair[::-1], ()))
        colours = sorted(pair, key=COLOURS.index) if size >= _SMALLEST_PAIR_GROUP else pair[:1]
        groups[tuple(colours)] += photo_ids
    found = (ColourGroup(colours, sorted(photo_ids)) for colours, photo_ids in groups.items())
    return sorted(found, key=lambda group: (-len(group.photo_ids), group.name))


def main_colours(sketch: bytes | None) -> tuple[str, ...]:
    """One to three of COLOURS, the most striking first. None of them without a sketch."""
    if sketch is None:
        return ()
    weights = (shares(sketch) * _SALIENCE).tolist()
    first, *others = sorted(range(len(COLOURS)), key=weights.__getitem__, reverse=True)
    main = [first, *(i for i in others if weights[i] >= _MAIN_SHARE * sum(weights))]
    return tuple(COLOURS[i] for i in main[:_MOST_MAIN_COLOURS])


def shares(sketch: bytes) -> NDArray[np.float64]:
    """The part of the picture that each of COLOURS covers."""
    pixels = np.frombuffer(sketch, np.uint8).reshape(-1, 3) // (256 // _LEVELS)
    return np.bincount(_names()[pixels @ _PLACE_VALUES], minlength=len(COLOURS)) / len(pixels)


@cache
def _names() -> NDArray[np.intp]:
    """For each cell of the BGR cube, its index in COLOURS."""
    cube = (np.indices((_LEVELS,) * 3).reshape(3, 1, -1).T + 0.5) / _LEVELS
    hue, saturation, value = cv2.cvtColor(cube.astype(np.float32), cv2.COLOR_BGR2HSV)[:, 0].T
    is_neutral = (saturation < 0.14) | (saturation * value < 0.07)
    is_reddish = (hue < 14) | (hue >= 340)
    first_that_holds = [
        ("black", (value < 0.14) | (is_neutral & (value < 0.25))),
        ("white", is_neutral & (value > 0.8)),
        ("grey", is_neutral),
        ("red", is_reddish & (saturation > 0.55) & (value > 0.3)),
        ("pink", (is_reddish | (hue >= 305)) & (value > 0.65)),
        ("orange", (hue < 40) & (saturation > 0.55) & (value > 0.7)),
        ("yellow", (hue >= 40) & (hue < 63) & (saturation > 0.48) & (value > 0.65)),
        ("brown", is_reddish | (hue < 54)),
        ("green", hue < 172),
        ("blue", hue < 255),
    ]
    return np.select(
        [holds for _, holds in first_that_holds],
        [COLOURS.index(name) for name, _ in first_that_holds],
        COLOURS.index("purple"),
    )
