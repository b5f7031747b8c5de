"""The compact network, run by OpenCV."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from dcmd.base.errors import ModelError
from dcmd.base.images import TURNS, Floats, Image, turned
from dcmd.vision.evidence import CATEGORIES

FILE = "network.onnx"
GLANCE_SIDE = 128
STUDY_SIDE = 160
VIEW_COUNTS = (1, 2, 4)
_GLANCES = ((0,), (0, 90), TURNS)
_STUDIES = ((0, 180), TURNS)


@dataclass(frozen=True)
class Views:
    """The network's raw answers. Row i is about the picture turned clockwise by angles[i]."""

    angles: Sequence[int]
    turns: Floats
    """Scores for the turn that each view still needs."""
    categories: Floats
    has_up: Floats
    scenes: Floats
    embeddings: Floats

    @classmethod
    def of(cls, angles: Sequence[int], answers: list[list[Floats]]) -> Self:
        heads, embeddings = (np.stack(outputs) for outputs in zip(*answers, strict=True))
        ends = np.cumsum([len(TURNS), len(CATEGORIES), 1])
        turn_scores, categories, has_up, scenes = np.split(heads, ends, axis=1)
        return cls(angles, turn_scores, categories, has_up[:, 0], scenes, embeddings)

    @property
    def effort(self) -> int:
        """An index into VIEW_COUNTS."""
        return VIEW_COUNTS.index(len(self.angles))

    @property
    def turns_of_picture(self) -> Floats:
        """Each view's scores, as scores for the turn that the unturned picture needs."""
        views = zip(self.angles, self.turns, strict=True)
        return np.stack([np.roll(scores, TURNS.index(angle)) for angle, scores in views])


class Network:
    def __init__(self, models_dir: Path, checksum: int) -> None:
        path = models_dir / FILE
        try:
            if checksum_of(path) != checksum:
                raise ModelError(f"the model {path} is damaged, or not the one that was calibrated")
            self._net = cv2.dnn.readNetFromONNX(str(path))
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
        except cv2.error as error:
            raise ModelError(f"OpenCV cannot load the model {path}: {error}") from error
        # OpenCV plans and allocates at its first run, which is not the first photo's work.
        for side in (STUDY_SIDE, GLANCE_SIDE):
            self._answer(np.zeros((side, side, 3), np.uint8))

    def glances(self, image: Image) -> Iterator[Views]:
        return self._looks(_squashed(image, GLANCE_SIDE), _GLANCES)

    def studies(self, image: Image) -> Iterator[Views]:
        return self._looks(_squashed(image, STUDY_SIDE), _STUDIES)

    def _looks(self, square: Image, stages: Sequence[Sequence[int]]) -> Iterator[Views]:
        # One view at a time: a batch is no faster and takes more memory.
        answer = cache(lambda angle: self._answer(turned(square, angle)))
        return (Views.of(angles, [answer(angle) for angle in angles]) for angles in stages)

    def _answer(self, square: Image) -> list[Floats]:
        self._net.setInput(cv2.dnn.blobFromImage(square, swapRB=True))
        return [np.array(out[0]) for out in self._net.forward(["heads", "embedding"])]


def _squashed(image: Image, side: int) -> Image:
    """A square, so that the shape of the frame is left to the priors."""
    return np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), np.uint8)


def checksum_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 16):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
