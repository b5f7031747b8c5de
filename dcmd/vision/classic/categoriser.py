"""Bhatt et al.'s first stage: a correlogram, judged by one-against-all RBF SVMs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import numpy as np

from dcmd.base.images import Floats, Image
from dcmd.vision.classic.correlogram import correlogram
from dcmd.vision.classic.texture import texture
from dcmd.vision.evidence import CATEGORIES, softmax
from dcmd.vision.modelfile import load_arrays, save_arrays

FILE = "category.npz"
_VERSION = 1
_TEXTURE_WEIGHT = 2.5  # Gives texture about as much say as colour.


@dataclass(frozen=True)
class Categoriser:
    colour_table: Image
    vectors: Floats
    """The support vectors, which all categories share. Their length is 1, like a signature's."""
    gamma: float
    weights: Floats
    """Vectors x categories, with the calibration folded in."""
    offsets: Floats

    @classmethod
    def load(cls, models_dir: Path) -> Self:
        arrays = load_arrays(models_dir / FILE, _VERSION)
        return cls(
            arrays["colour_table"],
            arrays["vectors"].astype(np.float32),
            float(arrays["gamma"]),
            arrays["weights"],
            arrays["offsets"],
        )

    def save(self, models_dir: Path) -> None:
        arrays = {**vars(self), "vectors": self.vectors.astype(np.float16)}
        save_arrays(models_dir / FILE, _VERSION, **arrays)

    def probabilities(self, signatures: Floats) -> Floats:
        return softmax(rbf(signatures, self.vectors, self.gamma) @ self.weights + self.offsets)

    def categorise(self, picture: Image) -> dict[str, float]:
        """Return each category's probability for a picture of the working size."""
        probabilities = self.probabilities(signature(picture, self.colour_table))
        return dict(zip(CATEGORIES, probabilities.tolist(), strict=True))


def signature(picture: Image, colour_table: Image) -> Floats:
    """Return what the SVMs see: the correlogram and the texture, as one vector of length 1."""
    colours, edges = _unit(np.sqrt(correlogram(picture, colour_table))), _unit(texture(picture))
    return _unit(np.concatenate([colours, _TEXTURE_WEIGHT * edges]))


def _unit(values: Floats) -> Floats:
    return cast(Floats, values.ravel() / np.linalg.norm(values))


def rbf(first: Floats, second: Floats, gamma: float) -> Floats:
    """Return exp(-gamma |a - b|^2) for each pair of rows, all of length 1."""
    return cast(Floats, np.exp(2 * gamma * (first @ second.T - 1)))
