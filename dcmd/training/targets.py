"""What the network should say about each training photo."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from dcmd.base.images import Floats
from dcmd.training.photos import Photo
from dcmd.training.student import SCENE_SIZE
from dcmd.vision.evidence import CATEGORIES


@dataclass(frozen=True)
class Targets:
    """One row a photo. A row of zeros in `categories` or `scenes` teaches nothing."""

    categories: Floats
    has_up: Floats
    scenes: Floats


def from_labels(photos: Sequence[Photo]) -> Targets:
    categories = np.zeros((len(photos), len(CATEGORIES)), np.float32)
    for row, photo in zip(categories, photos, strict=True):
        for rank, name in enumerate(photo.categories):
            row[CATEGORIES.index(name)] = 0.6**rank
    categories /= categories.sum(axis=1, keepdims=True).clip(1e-6)
    has_up = np.array([{True: 1, False: 0, None: 0.97}[p.has_up] for p in photos], np.float32)
    return Targets(categories, has_up, np.zeros((len(photos), SCENE_SIZE), np.float32))


def with_teacher(photos: Sequence[Photo], descriptions: Floats) -> Targets:
    """Fill the gaps in the labels from the teacher's descriptions; a row of zeros has none."""
    targets = from_labels(photos)
    seen = np.flatnonzero(descriptions.any(axis=1))
    size = min(256, len(seen))
    pca = PCA(size, random_state=0)
    # Half-way whitening keeps the strongest directions from drowning the rest.
    features = pca.fit_transform(descriptions[seen]) / pca.explained_variance_.clip(1e-6) ** 0.25
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    targets.scenes[seen, : min(size, SCENE_SIZE)] = features[:, :SCENE_SIZE]

    labels = targets.categories[seen]
    known = labels.any(axis=1, keepdims=True)
    rows, columns = np.nonzero(labels)
    # Labels given to everyday photos one by one say more than a data set's folder names.
    trust = np.array([0.5 if photos[i].labelled_by == "source" else 1 for i in seen.tolist()])
    probe = LogisticRegression(C=10, max_iter=300)
    probe.fit(features[rows], columns, sample_weight=labels[rows, columns] * trust[rows])
    guesses = np.zeros_like(labels)
    guesses[:, probe.classes_] = probe.predict_proba(features)
    targets.categories[seen] = np.where(known, 0.7 * labels + 0.3 * guesses, guesses)

    looked_at = np.array([photos[i].has_up is not None for i in seen.tolist()])
    has_up = targets.has_up[seen]
    if not looked_at.all() and len(set(has_up[looked_at])) == 2:
        probe = LogisticRegression(C=10, max_iter=300).fit(features[looked_at], has_up[looked_at])
        targets.has_up[seen[~looked_at]] = probe.predict_proba(features[~looked_at])[:, 1]
    return targets
