"""Which of several photos of one scene to keep. People delete the others on this advice."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dcmd.albums.blur import BLURRED_FROM
from dcmd.albums.sharpness import WORKING_PIXELS

_LARGER = 1.2  # Times as many pixels.
_SHARPENING = 1.5  # How many times narrower an editor's sharpening can make an edge.
_MEASURING_ERROR = 1.03


class Contender(NamedTuple):
    photo_id: int
    blur: float
    pixels: int
    file_size: int

    @property
    def blur_at_common_size(self) -> float:
        """A picture below the working size is measured as it is, which flatters it."""
        return self.blur * math.sqrt(max(1, WORKING_PIXELS / max(self.pixels, 1)))


def best_of(contenders: Sequence[Contender]) -> int | None:
    """The sharpest, but never what may be a smaller copy of another."""
    worst_first = sorted(contenders, key=lambda contender: -contender.blur)
    best_of_each_size = {contender.pixels: contender for contender in worst_first}.values()
    left = [c for c in contenders if not any(_outdoes(other, c) for other in best_of_each_size)]
    if not left:
        return None
    limit = _MEASURING_ERROR * min(contender.blur_at_common_size for contender in left)
    equals = (contender for contender in left if contender.blur_at_common_size <= limit)
    return max(equals, key=lambda contender: contender.file_size).photo_id


def _outdoes(large: Contender, small: Contender) -> bool:
    may_be_its_source = large.blur_at_common_size < _SHARPENING * small.blur_at_common_size
    is_good = large.blur < BLURRED_FROM or may_be_its_source
    return large.pixels > _LARGER * small.pixels and is_good
