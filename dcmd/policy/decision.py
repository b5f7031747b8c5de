"""From evidence and priors to what dcmd does with a photo. Pure: no pixels, no files."""

from dataclasses import dataclass

import numpy as np

from dcmd.base.images import TURNS, Floats
from dcmd.config import Caution
from dcmd.vision.evidence import CATEGORIES, OTHER, Evidence

CERTAINTY_TO_TURN: dict[Caution, float] = {
    "low": 0.6,
    "normal": 0.8,
    "high": 0.96,
    "always-ask": float("inf"),
}
CHANCE_TO_ASK = 0.1
CERTAINTY_TO_TAG = 0.55
LEAST_UP = 0.85  # So few training photos have no up that the network leans to "has one".
CLEARLY_NO_UP = 0.5

# How often a photo needs each quarter turn, and a half turn.
_SIDEWAYS_IN_WIDE_FRAME = 0.07  # How a camera without a sensor stores every tall shot.
_SIDEWAYS_OTHERWISE = 0.01  # A sensor or a person has already had a say.
_UPSIDE_DOWN = 0.004
_STALE_TAG = 0.1

_TURN_THAT_CANCELS_TAG = {3: 180, 6: 270, 8: 90}


@dataclass(frozen=True)
class Situation:
    """What is known about a photo besides its content."""

    orientation: int = 1
    stored_tall: bool = False
    square: bool = False
    edited: bool = False
    camera_has_sensor: bool = False

    @property
    def tag_may_be_stale(self) -> bool:
        """Some editors turn the pixels and leave the tag. Cameras store wide frames."""
        return self.orientation in _TURN_THAT_CANCELS_TAG and (self.edited or self.stored_tall)

    @property
    def sensor_has_spoken(self) -> bool:
        return self.camera_has_sensor if self.orientation == 1 else not self.tag_may_be_stale


@dataclass(frozen=True)
class Decision:
    turn: int = 0
    review: bool = False
    reason: str | None = None


def priors(situation: Situation) -> Floats:
    as_shot = not (situation.stored_tall or situation.square or situation.edited)
    unguided = as_shot and situation.orientation == 1 and not situation.camera_has_sensor
    sideways = _SIDEWAYS_IN_WIDE_FRAME if unguided else _SIDEWAYS_OTHERWISE
    rates = np.array([0, sideways, _UPSIDE_DOWN, sideways], np.float32)
    if situation.tag_may_be_stale:
        rates[TURNS.index(_TURN_THAT_CANCELS_TAG[situation.orientation])] = _STALE_TAG
    rates[0] = 1 - rates.sum()
    return rates


def chances(evidence: Evidence, situation: Situation) -> Floats:
    """For each of TURNS, the probability that the photo needs it, all things considered."""
    posterior = evidence.turns * priors(situation)
    return np.asarray(posterior / posterior.sum())


def decide(evidence: Evidence, situation: Situation, caution: Caution) -> Decision:
    if evidence.has_up < LEAST_UP:
        return Decision(reason="not turned: nothing in the picture shows which way is up")
    turn = evidence.best_turn
    chance = chances(evidence, situation)[TURNS.index(turn)]
    if turn == 0 or chance < CHANCE_TO_ASK:
        doubt = f"not turned: only weak signs that it needs {turn}°" if turn else None
        return Decision(reason=doubt)
    if situation.sensor_has_spoken:
        obstacle = "its Orientation tag says otherwise"
    elif caution == "always-ask":
        obstacle = "caution is set to always-ask"
    elif not evidence.views_agree or chance < CERTAINTY_TO_TURN[caution]:
        obstacle = "that is not certain enough"
    else:
        return Decision(turn)
    return Decision(review=True, reason=f"not turned: it may need {turn}°, but {obstacle}")


def choose_keyword(evidence: Evidence) -> tuple[str | None, str | None]:
    """Return the keyword to add, or else why a category gets none."""
    if evidence.category == OTHER:
        return None, None
    # Logos, documents and blank frames are none of the four, but a taught category may be theirs.
    is_implausible = evidence.has_up < CLEARLY_NO_UP and evidence.category in CATEGORIES
    if is_implausible or evidence.category_confidence < CERTAINTY_TO_TAG:
        return None, f"not tagged: unsure that the category is {evidence.category}"
    return evidence.category, None
