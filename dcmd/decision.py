"""From evidence and priors to what dcmd does with a photo. Pure: no pixels, no files."""

from dataclasses import dataclass

import numpy as np

from dcmd.config import Caution
from dcmd.vision.evidence import CATEGORIES, OTHER, TURNS, Evidence, Floats

CERTAINTY_TO_TURN: dict[Caution, float] = {
    "low": 0.6,
    "normal": 0.8,
    "high": 0.96,
    "always-ask": float("inf"),
}
_CHANCE_TO_ASK = 0.1
_CHANCE_TO_DECODE = _CHANCE_TO_ASK / 2  # The pixels may show more than the preview did.
_CERTAINTY_TO_TAG = 0.55
_CERTAINTY_FROM_PREVIEW = 0.8
_CERTAINTY_FROM_PIXELS = 0.95  # Beside the decoding, a study costs little.
_CATEGORY_AT_FIRST_GLANCE = 0.7
_REACH_OF_SECOND_GLANCE = 0.2  # From further off, it settles about one photo in twenty.
_PLAIN_TURN = 0.998
_PLAIN_CATEGORY = 0.9
_CHANCE_OF_SIDEWAYS = 0.1
_CHANCE_TO_STAY = 0.02
_LEAST_UP = 0.85  # So few training photos have no up that the network leans to "has one".
_CLEARLY_NO_UP = 0.5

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
    chances = np.array([0, sideways, _UPSIDE_DOWN, sideways], np.float32)
    if situation.tag_may_be_stale:
        chances[TURNS.index(_TURN_THAT_CANCELS_TAG[situation.orientation])] = _STALE_TAG
    chances[0] = 1 - chances.sum()
    return chances


def _certainty_needed(is_preview: bool) -> float:
    return _CERTAINTY_FROM_PREVIEW if is_preview else _CERTAINTY_FROM_PIXELS


def is_settled(glance: Evidence, is_preview: bool) -> bool:
    """Whether a glance leaves so little doubt, of turn or category, that a study is wasted."""
    needed = _certainty_needed(is_preview)
    is_clear = glance.turns[0] >= needed and glance.categories[glance.category] >= _CERTAINTY_TO_TAG
    return bool(is_clear or glance.has_up < _CLEARLY_NO_UP)


def wants_second_glance(glance: Evidence, is_preview: bool) -> bool:
    """Whether one may clear up the category, or spare a study."""
    if glance.has_up < _CLEARLY_NO_UP:  # It gets neither a turn nor a built-in keyword.
        return False
    if is_settled(glance, is_preview):
        return glance.categories[glance.category] < _CATEGORY_AT_FIRST_GLANCE
    if glance.has_up < _LEAST_UP:
        return may_stay(glance)
    return bool(glance.turns[0] >= _certainty_needed(is_preview) - _REACH_OF_SECOND_GLANCE)


def is_plainly_turned(glance: Evidence) -> bool:
    """Whether turn and category are so clear that four small views do as well as a study."""
    is_clear = (
        glance.turns.max() >= _PLAIN_TURN and max(glance.categories.values()) >= _PLAIN_CATEGORY
    )
    return bool(is_clear and _looks_turned(glance))


def ends_study(so_far: Evidence) -> bool:
    """Whether it is upright with so little sign of lying on its side that more views are wasted."""
    upright, right, _, left = so_far.turns
    is_clear = upright >= 0.5 and left + right < _CHANCE_OF_SIDEWAYS
    return bool(is_clear and max(so_far.categories.values()) >= _CERTAINTY_TO_TAG)


def may_stay(glance: Evidence) -> bool:
    """Whether a closer look is likely enough to show that the photo is right as it is."""
    return bool(glance.turns[0] >= _CHANCE_TO_STAY or glance.has_up < _CLEARLY_NO_UP)


def needs_pixels(preview: Evidence, situation: Situation) -> bool:
    """Whether they may lead to a turn or a question, and so are worth reading the whole file."""
    chance = _chances(preview, situation)[1:].sum()
    return _looks_turned(preview) and bool(chance >= _CHANCE_TO_DECODE)


def _looks_turned(evidence: Evidence) -> bool:
    return evidence.best_turn != 0 and evidence.has_up >= _LEAST_UP


def _chances(evidence: Evidence, situation: Situation) -> Floats:
    posterior = evidence.turns * priors(situation)
    return np.asarray(posterior / posterior.sum())


def is_borderline(study: Evidence) -> bool:
    """Whether it is so near to a turn that a second opinion may settle it either way."""
    certainty = study.turns.max()
    return bool(study.best_turn and certainty > 0.9 and (certainty < 0.99 or not study.views_agree))


def decide(evidence: Evidence, situation: Situation, caution: Caution) -> Decision:
    if evidence.has_up < _LEAST_UP:
        return Decision(reason="not turned: nothing in the picture shows which way is up")
    turn = evidence.best_turn
    chance = _chances(evidence, situation)[TURNS.index(turn)]
    if turn == 0 or chance < _CHANCE_TO_ASK:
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
    is_implausible = evidence.has_up < _CLEARLY_NO_UP and evidence.category in CATEGORIES
    if is_implausible or evidence.categories[evidence.category] < _CERTAINTY_TO_TAG:
        return None, f"not tagged: unsure that the category is {evidence.category}"
    return evidence.category, None
