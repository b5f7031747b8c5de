"""Calibrate the network, and weigh it against the boosted models, on held-out photos."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from tqdm import tqdm

from dcmd.base.images import TURNS, Floats, Image, turned
from dcmd.learning.reference import Sample, save_reference
from dcmd.training.photos import Photo
from dcmd.vision import network
from dcmd.vision.classic.boost import BoostedTurns
from dcmd.vision.evidence import CATEGORIES, last, softmax
from dcmd.vision.fused import Fusion, upright_mean

_NOT_UPRIGHT_AFTER_ALL = 0.001
_MOST_REFERENCE_VIEWS = 2400
_EFFORTS = range(len(network.VIEW_COUNTS))


@dataclass(frozen=True)
class Look:
    """One photo, whole or cropped tall, at a random turn."""

    photo: Photo
    is_whole: bool
    needs: int
    """An index into TURNS."""
    views: tuple[network.Views, ...]
    """One for each effort."""
    boosted: Floats


def look_at(photos: Sequence[Photo], models_dir: Path, seed: int) -> list[Look]:
    net = network.Network(models_dir, network.checksum_of(models_dir / network.FILE))
    boosted, rng, looks = BoostedTurns(models_dir), np.random.default_rng(seed), []
    for photo in tqdm(photos, "calibration", disable=None):
        whole = photo.load()
        for picture in (whole, _tall_crop(whole)):
            needs = int(rng.integers(len(TURNS)))
            image = turned(picture, -TURNS[needs])
            glances, study = islice(net.glances(image), 2), last(net.studies(image))
            category = CATEGORIES[upright_mean(study, study.categories).argmax()]
            scores = boosted.scores(image, category)
            looks.append(Look(photo, picture is whole, needs, (*glances, study), scores))
    return looks


def calibrate(looks: Sequence[Look], models_dir: Path, seed: int) -> None:
    """Write the fusion weights, and the reference views that `dcmd learn` checks itself on."""
    with_up = [look for look in looks if look.photo.has_up is not False]
    labelled = [look for look in looks if look.is_whole and look.photo.categories]
    categories = np.array([_fit_categories(labelled, row) for row in _EFFORTS], np.float32)
    fusion = Fusion(
        network.checksum_of(models_dir / network.FILE),
        turn_weights=np.array([_fit_turns(with_up, row) for row in _EFFORTS], np.float32),
        category_scales=categories[:, 0],
        category_offsets=categories[:, 1:],
    )
    fusion.save(models_dir)
    rng = np.random.default_rng(seed)
    whole = [look for look in with_up if look.is_whole]
    chosen = rng.permutation(len(whole))[:_MOST_REFERENCE_VIEWS]
    views = [_reference_view(whole[i], fusion, is_study=rng.random() < 0.5) for i in chosen]
    save_reference(models_dir, Sample.join(views))


def _tall_crop(image: Image) -> Image:
    height, width = image.shape[:2]
    narrow = min(width, height * 3 // 4)
    top, left = (height - narrow * 4 // 3) // 2, (width - narrow) // 2
    return image[top : top + narrow * 4 // 3, left : left + narrow]


def _fit_turns(looks: Sequence[Look], row: int) -> Floats:
    # A glance goes without the boosted model, which would add a quarter to its time for nothing.
    used = np.array([1, row == _EFFORTS[-1]], np.float32)
    parts = np.array([[k.views[row].turns_of_picture.mean(0), k.boosted] for k in looks])
    right = np.arange(len(looks)), [look.needs for look in looks]

    def loss(weights: Floats) -> float:
        chances = softmax(np.einsum("p,npt->nt", weights * used, parts))[right]
        return -float(np.log(chances + _NOT_UPRIGHT_AFTER_ALL).mean(dtype=float))

    return _minimise(loss, [1, 0.1]) * used


def _fit_categories(looks: Sequence[Look], row: int) -> Floats:
    """Return a scale and the offsets under which every category counts alike."""
    scores = np.array([upright_mean(k.views[row], k.views[row].categories) for k in looks])
    scores = scores.reshape(-1, len(CATEGORIES))
    right = np.array([_right_categories(look.photo) for look in looks]).reshape(scores.shape)
    first = np.array([CATEGORIES.index(look.photo.categories[0]) for look in looks], int)
    weights = 1 / np.bincount(first)[first]

    def loss(fitted: Floats) -> float:
        chances = (softmax(scores * fitted[0] + fitted[1:]) * right).sum(axis=1)
        return -float(weights @ np.log(chances + 1e-4))

    return _minimise(loss, [1.0] + [0.0] * len(CATEGORIES))


def _minimise(loss: Callable[[Floats], float], start: list[float]) -> Floats:
    """Stay near `start` where the photos are too few to say otherwise."""
    fitted = minimize(lambda x: loss(x) + 0.002 * ((x - start) ** 2).sum(), start, method="Powell")
    return np.asarray(fitted.x)


def _right_categories(photo: Photo) -> NDArray[np.bool_]:
    return np.isin(CATEGORIES, photo.categories)


def _reference_view(look: Look, fusion: Fusion, is_study: bool) -> Sample:
    views = look.views[-1 if is_study else 0]
    return Sample(
        embeddings=views.embeddings[:1],
        turn_scores=views.turns[:1],
        category_chances=softmax(fusion.category_scores(views.categories[:1], views.effort)),
        right_turns=np.eye(len(TURNS), dtype=bool)[[look.needs]],
        right_categories=_right_categories(look.photo)[None],
    )
