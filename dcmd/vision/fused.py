"""The default engine: the network finds the category, whose boosted model then joins in."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from dcmd.base.images import TURNS, Floats, Image
from dcmd.vision.classic.boost import BoostedTurns
from dcmd.vision.evidence import CATEGORIES, Evidence, softmax
from dcmd.vision.modelfile import load_arrays, save_arrays
from dcmd.vision.network import Network, Views

FILE = "fusion.npz"
_VERSION = 1


@dataclass(frozen=True)
class Fusion:
    """Fitted on held-out photos. Each array has a row for each `Views.effort`."""

    network_checksum: int
    turn_weights: Floats
    """For the network's scores and the boosted model's."""
    category_scales: Floats
    category_offsets: Floats

    @classmethod
    def load(cls, models_dir: Path) -> Self:
        arrays = load_arrays(models_dir / FILE, _VERSION)
        return cls(int(arrays.pop("network_checksum")), **arrays)

    def save(self, models_dir: Path) -> None:
        save_arrays(models_dir / FILE, _VERSION, **asdict(self))

    def category_scores(self, raw: Floats, effort: int) -> Floats:
        return np.asarray(raw * self.category_scales[effort] + self.category_offsets[effort])


def upright_mean(views: Views, values: Floats) -> Floats:
    """Average a value over the views, favouring the upright one, which the network knows best."""
    weights = 1 + softmax(views.turns)[:, 0]
    return np.asarray(weights @ values / weights.sum())


class FusedEngine:
    def __init__(self, models_dir: Path) -> None:
        self.fusion = Fusion.load(models_dir)
        self.network = Network(models_dir, self.fusion.network_checksum)
        self._boosted = BoostedTurns(models_dir)

    def glances(self, image: Image) -> Iterator[Evidence]:
        return (self.weigh(image, views) for views in self.network.glances(image))

    def studies(self, image: Image) -> Iterator[Evidence]:
        return (self.weigh(image, views) for views in self.network.studies(image))

    def weigh(self, image: Image, views: Views) -> Evidence:
        saw_all = views.angles == TURNS
        scores = self.fusion.category_scores(upright_mean(views, views.categories), views.effort)
        categories = softmax(scores)
        votes = views.turns_of_picture
        of_network, of_boosted = self.fusion.turn_weights[views.effort]
        scores = of_network * votes.mean(axis=0)
        if of_boosted:
            scores += of_boosted * self._boosted.scores(image, CATEGORIES[categories.argmax()])
        turns = softmax(scores)
        scene = upright_mean(views, views.scenes)
        return Evidence(
            turns=turns,
            categories=dict(zip(CATEGORIES, categories.tolist(), strict=True)),
            has_up=float(1 / (1 + np.exp(-views.has_up.mean()))),
            views_agree=saw_all and bool((votes.argmax(axis=1) == turns.argmax()).all()),
            scene=np.rint(scene * 127 / np.abs(scene).max()).astype(np.int8).tobytes(),
        )
