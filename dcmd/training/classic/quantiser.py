"""Fit Vailaya's class densities by vector quantisation."""

import numpy as np
from numpy.random import Generator

from dcmd.base.images import TURNS, Floats
from dcmd.training.classic.svm import k_means
from dcmd.vision.classic.bayes import Densities
from dcmd.vision.classic.moments import Indices

_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
_SHRINKAGE = 0.3


def fit_densities(features: Floats, orders: Indices, rng: Generator) -> Densities:
    """Fit to a row of features for each upright picture. MDL chooses the codebook's size."""
    projection = _discriminants(features, orders)
    points = features @ projection
    fits = [
        _quantise(points, size, projection, orders, rng)
        for size in _SIZES
        if size * 4 <= len(points)
    ]
    return min(fits, key=lambda fit: fit[0])[1]


def _discriminants(features: Floats, orders: Indices) -> Floats:
    """Return the three directions that best separate the four turns, each with unit variance."""
    mean = features.mean(axis=0)
    centred = features - mean
    upright = centred.T @ centred / len(features)
    within = np.array([upright[np.ix_(order, order)] for order in orders], np.float64).mean(axis=0)
    steadied = within + np.diag(_SHRINKAGE * within.diagonal() + 1e-6)
    between = mean[orders] - mean[orders].mean(axis=0)
    directions = np.linalg.solve(steadied, between[: len(TURNS) - 1].T)
    variances, axes = np.linalg.eigh(directions.T @ steadied @ directions)
    return np.asarray(directions @ axes / np.sqrt(variances + 1e-9), np.float32)


def _quantise(
    points: Floats, size: int, projection: Floats, orders: Indices, rng: Generator
) -> tuple[float, Densities]:
    """Return the description length in nats, and the densities, for one size of codebook."""
    cells = k_means(points, size, rng, n_init=1, max_iter=30)
    spread = float(np.sqrt(cells.inertia_ / points.size)) + 1e-6
    shares = np.bincount(cells.labels_, minlength=size).clip(1) / len(points)
    codebook = cells.cluster_centers_ / spread
    densities = Densities(orders, projection / spread, codebook, np.log(shares, dtype=np.float32))
    data = points.size * np.log(spread) - densities.log_density(points / spread).sum(dtype=float)
    parameters = size * (points.shape[1] + 1) / 2 * np.log(len(points))
    return float(data + parameters), densities
