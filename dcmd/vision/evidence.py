"""What every engine takes and gives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from dcmd.base.images import TURNS, Floats, Image

CATEGORIES = ("mountains", "monuments", "water", "portraits", "other")
OTHER = "other"

Look = TypeVar("Look")


@dataclass(frozen=True)
class Evidence:
    """What a picture's content says, calibrated as if all turns were equally likely."""

    turns: Floats
    """For each of TURNS, the probability that the picture needs that clockwise turn."""
    categories: dict[str, float]
    """The probability of each category, as if all categories were equally common."""
    has_up: float = 1.0
    """The probability that a person could tell which way is up."""
    views_agree: bool = False
    """Whether the picture was seen at all four turns, and each view chose the same way up."""
    scene: bytes | None = None
    """What the picture shows, whichever way up, as signed bytes: like scenes have like vectors."""

    @property
    def best_turn(self) -> int:
        return TURNS[int(self.turns.argmax())]

    @property
    def category(self) -> str:
        return max(self.categories, key=self.categories.__getitem__)

    @property
    def category_confidence(self) -> float:
        return max(self.categories.values())

    def with_mirror_image(self, mirrored: "Evidence") -> "Evidence":
        """Average in the turns that a study of the picture's mirror image found."""
        other = replace(mirrored, turns=mirrored.turns[[0, 3, 2, 1]])
        mean = np.sqrt(self.turns * other.turns) + 1e-12
        both = replace(self, turns=mean / mean.sum())
        agree = any(one.views_agree and one.best_turn == both.best_turn for one in (self, other))
        return replace(both, views_agree=agree)


class Engine(Protocol):
    def glances(self, image: Image) -> Iterator[Evidence]:
        """Cheap looks, each adding to the one before. The last has seen all four turns."""

    def studies(self, image: Image) -> Iterator[Evidence]:
        """Careful looks, in the same way."""


def last(looks: Iterable[Look]) -> Look:
    *_, look = looks
    return look


def softmax(scores: NDArray[np.floating]) -> Floats:
    """Turn log-scores into probabilities along the last axis."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True), dtype=np.float32)
