import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcmd.base.images import TURNS
from dcmd.policy.decision import Situation, choose_keyword, decide
from dcmd.policy.effort import is_borderline, needs_pixels
from dcmd.vision.evidence import Evidence, softmax

SCORES = st.lists(st.floats(-15, 15), min_size=4, max_size=4)
SITUATIONS = st.builds(Situation, st.integers(1, 8), *[st.booleans()] * 4)


def evidence(turn=90, odds=1e5, views_agree=True, has_up=1.0):
    turns = softmax(np.log(odds) * (np.array(TURNS) == turn))
    return Evidence(turns, {"other": 1.0}, has_up, views_agree)


@pytest.mark.parametrize(
    ("seen", "situation", "turn", "review"),
    [
        (evidence(0), Situation(), 0, False),
        (evidence(), Situation(), 90, False),
        (evidence(odds=10), Situation(), 0, True),
        (evidence(odds=1.1), Situation(), 0, False),
        (evidence(views_agree=False), Situation(), 0, True),
        (evidence(has_up=0.1), Situation(), 0, False),
        # The same strength of evidence goes further where the mistake is common.
        (evidence(odds=200), Situation(), 90, False),
        (evidence(odds=200), Situation(stored_tall=True), 0, True),
        (evidence(odds=200), Situation(square=True), 0, True),
        (evidence(odds=200), Situation(edited=True), 0, True),
        (evidence(180, odds=200), Situation(), 0, True),
        (evidence(180), Situation(), 180, False),
        # Only a person overrules a sensor.
        (evidence(), Situation(camera_has_sensor=True), 0, True),
        (evidence(270), Situation(orientation=6), 0, True),
        # A stale tag may be cancelled.
        (evidence(270, odds=200), Situation(orientation=6, edited=True), 270, False),
        (evidence(90, odds=200), Situation(orientation=8, stored_tall=True), 90, False),
        (evidence(90, odds=200), Situation(orientation=6, edited=True), 0, True),
    ],
)
def test_what_is_done(seen, situation, turn, review):
    decision = decide(seen, situation, "normal")
    assert (decision.turn, decision.review) == (turn, review)
    assert bool(decision.reason) == (seen.best_turn != turn)


@pytest.mark.parametrize(("mirror_needs", "turn"), [(270, 90), (90, 0), (0, 0)])
def test_the_mirror_image_settles_a_borderline_study(mirror_needs, turn):
    study = evidence(90, odds=40)
    assert is_borderline(study)
    assert decide(study, Situation(), "normal").turn == 0
    both = study.with_mirror_image(evidence(mirror_needs, odds=200))
    assert decide(both, Situation(), "normal").turn == turn


@given(SCORES, SITUATIONS)
def test_a_preview_alone_leads_to_no_turn_and_no_question(scores, situation):
    seen = Evidence(softmax(np.array(scores)), {"other": 1.0}, views_agree=True)
    decision = decide(seen, situation, "low")
    assert needs_pixels(seen, situation) or not (decision.turn or decision.review)


@given(SCORES, SITUATIONS)
def test_more_caution_never_turns_more(scores, situation):
    seen = Evidence(softmax(np.array(scores)), {"other": 1.0}, views_agree=True)
    turns = [decide(seen, situation, c).turn for c in ("always-ask", "high", "normal", "low")]
    assert turns == sorted(turns)
    assert turns[0] == 0
    assert set(turns) <= {0, seen.best_turn}


@pytest.mark.parametrize(
    ("categories", "keyword", "has_reason"),
    [
        ({"water": 0.9, "other": 0.1}, "water", False),
        ({"water": 0.1, "other": 0.9}, None, False),
        ({"water": 0.4, "mountains": 0.3, "other": 0.3}, None, True),
    ],
)
def test_a_doubtful_category_gets_no_keyword(categories, keyword, has_reason):
    chosen, reason = choose_keyword(Evidence(np.ones(4), categories))
    assert (chosen, bool(reason)) == (keyword, has_reason)


@pytest.mark.parametrize(("category", "keyword"), [("monuments", None), ("receipts", "receipts")])
def test_a_picture_with_no_up_gets_only_a_taught_keyword(category, keyword):
    assert choose_keyword(Evidence(np.ones(4), {category: 0.9}, has_up=0))[0] == keyword
