"""When a closer look is worth its time. The limits are chosen on held-out photos."""

from dcmd.policy.decision import (
    CERTAINTY_TO_TAG,
    CHANCE_TO_ASK,
    CLEARLY_NO_UP,
    LEAST_UP,
    Situation,
    chances,
)
from dcmd.vision.evidence import Evidence

_CERTAINTY_FROM_PREVIEW = 0.8
_CERTAINTY_FROM_PIXELS = 0.95  # Beside the decoding, a study costs little.
_CATEGORY_AT_FIRST_GLANCE = 0.7
_REACH_OF_SECOND_GLANCE = 0.2  # From further off, it settles about one photo in twenty.
_PLAIN_TURN = 0.998
_PLAIN_CATEGORY = 0.9
_CHANCE_OF_SIDEWAYS = 0.1
_CHANCE_TO_STAY = 0.02
_CHANCE_TO_DECODE = CHANCE_TO_ASK / 2  # The pixels may show more than the preview did.


def _certainty_needed(is_preview: bool) -> float:
    return _CERTAINTY_FROM_PREVIEW if is_preview else _CERTAINTY_FROM_PIXELS


def is_settled(glance: Evidence, is_preview: bool) -> bool:
    """Whether a glance leaves so little doubt, of turn or category, that a study is wasted."""
    needed = _certainty_needed(is_preview)
    is_clear = glance.turns[0] >= needed and glance.category_confidence >= CERTAINTY_TO_TAG
    return bool(is_clear or glance.has_up < CLEARLY_NO_UP)


def wants_second_glance(glance: Evidence, is_preview: bool) -> bool:
    """Whether one may clear up the category, or spare a study."""
    if glance.has_up < CLEARLY_NO_UP:  # It gets neither a turn nor a built-in keyword.
        return False
    if is_settled(glance, is_preview):
        return glance.category_confidence < _CATEGORY_AT_FIRST_GLANCE
    if glance.has_up < LEAST_UP:
        return may_stay(glance)
    return bool(glance.turns[0] >= _certainty_needed(is_preview) - _REACH_OF_SECOND_GLANCE)


def is_plainly_turned(glance: Evidence) -> bool:
    """Whether turn and category are so clear that four small views do as well as a study."""
    is_clear = glance.turns.max() >= _PLAIN_TURN and glance.category_confidence >= _PLAIN_CATEGORY
    return bool(is_clear and _looks_turned(glance))


def ends_study(so_far: Evidence) -> bool:
    """Whether it is upright with so little sign of lying on its side that more views are wasted."""
    upright, right, _, left = so_far.turns
    is_clear = upright >= 0.5 and left + right < _CHANCE_OF_SIDEWAYS
    return bool(is_clear and so_far.category_confidence >= CERTAINTY_TO_TAG)


def may_stay(glance: Evidence) -> bool:
    """Whether a closer look is likely enough to show that the photo is right as it is."""
    return bool(glance.turns[0] >= _CHANCE_TO_STAY or glance.has_up < CLEARLY_NO_UP)


def needs_pixels(preview: Evidence, situation: Situation) -> bool:
    """Whether they may lead to a turn or a question, and so are worth reading the whole file."""
    chance = chances(preview, situation)[1:].sum()
    return _looks_turned(preview) and bool(chance >= _CHANCE_TO_DECODE)


def _looks_turned(evidence: Evidence) -> bool:
    return evidence.best_turn != 0 and evidence.has_up >= LEAST_UP


def is_borderline(study: Evidence) -> bool:
    """Whether it is so near to a turn that a second opinion may settle it either way."""
    certainty = study.turns.max()
    return bool(study.best_turn and certainty > 0.9 and (certainty < 0.99 or not study.views_agree))
