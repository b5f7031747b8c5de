"""The compact network, run by OpenCV."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from dcmd.errors import ModelError
from dcmd.vision.evidence import CATEGORIES, TURNS, Floats, Image, turned

FILE = "network.onnx"
GLANCE_SIDE = 128
STUDY_SIDE = 160


@dataclass(frozen=True)
class Views:
    """The network's raw answers. Row i is about the picture turned clockwise by TURNS[i]."""

    turns: Floats
    """Scores for the turn that each view still needs."""
    categories: Floats
    has_up: Floats
    scenes: Floats
    embeddings: Floats

    @property
    def turns_of_picture(self) -> Floats:
        """Each view's scores, as scores for the turn that the unturned picture needs."""
        return np.stack([np.roll(scores, view) for view, scores in enumerate(self.turns)])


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

    def glance(self, image: Image) -> Views:
        return self._look(image, GLANCE_SIDE, TURNS[:1])

    def study(self, image: Image) -> Views:
        return self._look(image, STUDY_SIDE, TURNS)

    def _look(self, image: Image, side: int, turns: tuple[int, ...]) -> Views:
        # Squashed to a square, so that the shape of the frame is left to the priors.
        square = np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
        answers = []
        for turn in turns:  # One at a time: a batch is no faster and takes more memory.
            self._net.setInput(cv2.dnn.blobFromImage(turned(square, turn), swapRB=True))
            answers.append([out[0].copy() for out in self._net.forward(["heads", "embedding"])])
        heads, embeddings = (np.stack(outputs) for outputs in zip(*answers, strict=True))
        ends = np.cumsum([len(TURNS), len(CATEGORIES), 1])
        turn_scores, categories, has_up, scenes = np.split(heads, ends, axis=1)
        return Views(turn_scores, categories, has_up[:, 0], scenes, embeddings)


def checksum_of(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 16):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
