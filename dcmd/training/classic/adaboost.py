"""Scalable boosting: choose comparisons between features from random candidates.

Boosting also selects the features. Each round admits one more comparison that reads a new feature,
until a limit is reached, and makes its other comparisons between those that are already read.
"""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dcmd.base.images import Floats
from dcmd.vision.classic.boost import COMPARISON, OPERATORS, Comparisons, Ranks, features_read
from dcmd.vision.classic.moments import FEATURES, VIEWS, Indices

_SCREENED_ON = 1024  # Pairs of views. A multiple of 8, and under 8 * 256: see _count.
_SHORTLIST = 48
_KEPT = 12
_SHRINKAGE = 0.7
_BATCH = 128  # Candidates at a time, to stay in the CPU's cache.


class Booster:
    """Learns to score each upright picture above its three turned views."""

    def __init__(
        self, ranks: Ranks, candidates: int, most_features: int, begun: Comparisons, rng: Generator
    ) -> None:
        """`most_features` counts all views, and includes those of the comparisons `begun` with."""
        self._selected = features_read(begun)
        self._most_features = most_features
        self._by_picture = ranks
        self._by_feature = np.asarray(cv2.transpose(ranks), np.uint8)
        self._pairs = max(1, candidates // len(OPERATORS))
        self._rng = rng

    def boost(self, margins: Floats, importance: Floats) -> Comparisons:
        """Run one round, and update `margins`: 3 x pictures, the upright view's lead so far."""
        weights = importance * np.exp(-margins)
        sample = self._sample(weights)
        admitted = self._admit(sample, weights)
        shortlist = self._screen(sample, self._selected, self._selected)
        chosen = np.concatenate([admitted, self._best(shortlist, weights)[:_KEPT]])
        for comparison in chosen:
            leads = self._leads(comparison)
            slope, curve = _slope(leads, importance * np.exp(-margins))
            comparison["weight"] = step = np.float32(_SHRINKAGE * slope / curve)
            margins += step * leads
        return chosen

    def _admit(self, sample: Ranks, weights: Floats) -> Comparisons:
        """Select the features of the best comparison that needs new ones, while there is room."""
        if len(self._selected) + VIEWS[0].size > self._most_features:
            return np.zeros(0, COMPARISON)
        others = np.setdiff1d(np.arange(FEATURES), self._selected)
        partners = self._selected if len(self._selected) else others
        best = self._best(self._screen(sample, others, partners), weights)[:1]
        self._selected = np.union1d(self._selected, features_read(best))
        return best

    def _best(self, shortlist: Comparisons, weights: Floats) -> Comparisons:
        """Sort by how much each would lower the loss on all pictures."""
        slopes = (_slope(self._leads(comparison), weights) for comparison in shortlist)
        return shortlist[
            np.argsort([-(slope**2) / curve for slope, curve in slopes], kind="stable")
        ]

    def _leads(self, comparison: np.void) -> NDArray[np.int8]:
        """Return how many more votes the upright view gets than each turned one."""
        first, second = (self._by_feature[VIEWS[comparison[side]]] for side in ("first", "second"))
        plain, mirrored = OPERATORS[comparison["operator"]](first, second).view(np.int8)
        votes = plain + mirrored
        return np.asarray(votes[0] - votes[1:])

    def _screen(self, sample: Ranks, firsts: Indices, seconds: Indices) -> Comparisons:
        """Return the random pairs of these features that do best on the sample."""
        first, second = (self._rng.choice(side, self._pairs) for side in (firsts, seconds))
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
