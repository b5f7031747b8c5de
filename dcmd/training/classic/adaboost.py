"""Scalable boosting: choose comparisons between features from random candidates."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dcmd.base.images import Floats
from dcmd.vision.classic.boost import COMPARISON, OPERATORS, Comparisons, Ranks
from dcmd.vision.classic.moments import FEATURES, VIEWS, Indices

_SCREENED_ON = 1024  # Pairs of views. A multiple of 8, and under 8 * 256: see _count.
_SHORTLIST = 48
_KEPT = 12
_SHRINKAGE = 0.7
_BATCH = 128  # Candidates at a time, to stay in the CPU's cache.


class Booster:
    """Learns to score each upright picture above its three turned views."""

    def __init__(self, ranks: Ranks, candidates: int, rng: Generator) -> None:
        self._by_picture = ranks
        self._by_feature = np.asarray(cv2.transpose(ranks), np.uint8)
        self._pairs = max(1, candidates // len(OPERATORS))
        self._rng = rng

    def boost(self, margins: Floats, importance: Floats) -> Comparisons:
        """Run one round, and update `margins`: 3 x pictures, the upright view's lead so far."""
        weights = importance * np.exp(-margins)
        shortlist = self._screen(weights)
        leads = [self._leads(comparison) for comparison in shortlist]
        gains = [slope**2 / curve for slope, curve in (_slope(lead, weights) for lead in leads)]
        best = np.argsort(gains, kind="stable")[::-1][:_KEPT]
        for index in best:
            slope, curve = _slope(leads[index], importance * np.exp(-margins))
            shortlist["weight"][index] = step = np.float32(_SHRINKAGE * slope / curve)
            margins += step * leads[index]
        return shortlist[best]

    def _leads(self, comparison: np.void) -> NDArray[np.int8]:
        """Return how many more votes the upright view gets than each turned one."""
        first, second = (self._by_feature[VIEWS[comparison[side]]] for side in ("first", "second"))
        plain, mirrored = OPERATORS[comparison["operator"]](first, second).view(np.int8)
        votes = plain + mirrored
        return np.asarray(votes[0] - votes[1:])

    def _screen(self, weights: Floats) -> Comparisons:
        """Return the random candidates that do best on a sample drawn by weight."""
        sample = self._sample(weights)
        first, second = self._rng.integers(FEATURES, size=(2, self._pairs))
        edges = np.empty((len(OPERATORS), len(first)), np.intp)
        for start in range(0, len(first), _BATCH):
            batch = slice(start, start + _BATCH)
            operands = sample.take(first[batch], axis=0), sample.take(second[batch], axis=0)
            for index, compare in enumerate(OPERATORS):
                upright, turned = _count(compare(*operands)).T
                edges[index, batch] = upright - turned
        best = np.argsort(-np.abs(edges).ravel().astype(np.int16), kind="stable")[:_SHORTLIST]
        operator, pair = np.unravel_index(best, edges.shape)
        shortlist = np.zeros(len(best), COMPARISON)
        shortlist["first"], shortlist["second"] = first[pair], second[pair]
        shortlist["operator"] = operator
        return shortlist

    def _sample(self, weights: Floats) -> Ranks:
        """Return features x 2 x _SCREENED_ON: upright views, and turned ones that rival them."""
        totals = weights.cumsum(dtype=np.float64)
        marks = (np.arange(_SCREENED_ON) + self._rng.random(_SCREENED_ON)) / _SCREENED_ON
        rival, picture = np.unravel_index(totals.searchsorted(marks * totals[-1]), weights.shape)
        upright = cv2.transpose(self._by_picture[picture])
        parts = np.split(upright, rival.searchsorted([1, 2]), axis=1)
        turned = [part[VIEWS[:, 0, turn]] for turn, part in enumerate(parts, start=1)]
        return np.hstack([upright, *turned]).reshape(FEATURES, 2, -1)


def _slope(leads: NDArray[np.int8], weights: Floats) -> tuple[float, float]:
    """Return how fast a vote lowers the exponential loss, and the curvature, for Newton's step."""
    lead = leads.astype(np.float32)
    return float(np.vdot(weights, lead)), float(np.vdot(weights * lead, lead)) + 1


def _count(truths: NDArray[np.bool_]) -> Indices:
    """Count along the last axis, adding eight bytes at a time."""
    lanes = truths.view(np.uint64).sum(axis=-1, keepdims=True)
    return np.asarray(lanes.view(np.uint8).sum(axis=-1, dtype=np.intp))
