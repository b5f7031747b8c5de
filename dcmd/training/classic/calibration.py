"""Turn raw scores into probabilities that can be believed, using held-out photos."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, logsumexp

from dcmd.base.images import Floats
from dcmd.vision.classic.moments import Indices
from dcmd.vision.evidence import CATEGORIES

_ODDS_TO_TURN = 45  # About what the decision asks of a wide photo from a camera with no sensor.
_SHARE_TURNED = 0.001


def turn_scale(scores: Floats, has_up: NDArray[np.bool_]) -> float:
    """Return the factor that makes log-probabilities of upright pictures' scores for TURNS.

    It is the likeliest factor, or less if that would let too many of the pictures be turned.
    """

    def surprise(scale: float) -> float:
        # The second term keeps a handful of right answers from implying certainty.
        return float(scale - log_softmax(scale * scores[has_up], axis=1)[:, 0].sum())

    likeliest = float(minimize_scalar(surprise, bounds=(0, 10), method="bounded").x)
    sideways_lead = scores[:, 1::2].max(axis=1) - scores[:, 0]
    rare_lead = np.quantile(sideways_lead, 1 - _SHARE_TURNED)
    return likeliest / max(1.0, float(likeliest * rare_lead / np.log(_ODDS_TO_TURN)))


def category_calibration(
    decisions: Floats, labels: Indices, accepted: NDArray[np.bool_]
) -> tuple[float, Floats]:
    """Return the factor and shifts that make log-probabilities for equally common categories."""
    weights = len(labels) / len(CATEGORIES) / np.bincount(labels)[labels]
    present = np.isin(np.arange(len(CATEGORIES)), labels)

    def surprise(values: NDArray[np.float64]) -> float:
        # A category that was not held out says nothing of how common it is.
        scores = log_softmax(values[0] * decisions + values[1:] * present.all(), axis=1)
        prior = np.square(values[1:]).sum() + (values[0] - 2) ** 2
        return float(prior - weights @ logsumexp(scores, axis=1, b=accepted))

    values = minimize(surprise, np.zeros(1 + len(CATEGORIES))).x
    return float(values[0]), values[1:].astype(np.float32)
