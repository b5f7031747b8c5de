"""How closely a photo is looked at."""

import numpy as np
import pytest

from tests.formats.jpeg.make import camera_jpeg, picture
from tests.process.conftest import GLANCES, STUDIES
from tests.process.scenes import shoot

PREVIEW, PIXELS = (120, 160), (240, 320)


def kinds(engine):
    return [kind for kind, _ in engine.looks]


def test_the_preview_settles_an_upright_photo(run, card, engine):
    assert run(shoot(card / "a.jpg", thumbnail=True)).route == "preview"
    assert engine.looks == [("glance", PREVIEW)]


def test_a_plain_turn_takes_four_glances_at_the_pixels(run, card, engine):
    outcome = run(shoot(card / "a.jpg", 90, thumbnail=True))
    assert (outcome.route, outcome.turn) == ("pixels", 90)
    assert engine.looks == [("glance", PREVIEW), *((kind, PIXELS) for kind in GLANCES)]


def test_any_other_turn_takes_a_whole_study_of_the_pixels(run, card, engine):
    engine.turns["glance"] = [0.01, 0.97, 0.01, 0.01]
    assert run(shoot(card / "a.jpg", 90, thumbnail=True)).turn == 90
    assert engine.looks == [("glance", PREVIEW), *((kind, PIXELS) for kind in STUDIES)]


def test_a_study_overrules_four_glances_that_fall_short(run, card, engine):
    engine.turns = {"glance": [0, 1, 0, 0], "four glances": [0.005, 0.995, 0, 0]}
    assert run(shoot(card / "a.jpg")).turn == 0
    assert kinds(engine) == [*GLANCES, "half a study"]


def test_a_plain_turn_with_a_doubtful_category_gets_a_study(run, card, engine):
    engine.certainty["glance"] = 0.8
    assert run(shoot(card / "a.jpg", 90)).turn == 90
    assert kinds(engine) == ["glance", *STUDIES]


@pytest.mark.parametrize(
    ("doubts", "looks"),
    [
        (["glance"], ["glance", "second glance"]),
        (["glance", "second glance"], ["glance", "second glance", "half a study"]),
        (["glance", "second glance", "half a study"], ["glance", "second glance", *STUDIES]),
    ],
)
def test_looking_goes_on_while_the_category_is_in_doubt(run, card, engine, doubts, looks):
    engine.certainty |= dict.fromkeys(doubts, 0.4)
    outcome = run(shoot(card / "a.jpg", thumbnail=True))
    assert (outcome.route, outcome.keyword) == ("preview", "mountains")
    assert engine.looks == [(kind, PREVIEW) for kind in looks]


@pytest.mark.parametrize(
    ("turns", "looks"),
    [
        ({"glance": [0.9, 0.1, 0, 0]}, ["glance", "second glance"]),
        ({"glance": [0.5, 0.5, 0, 0]}, ["glance", "half a study"]),
        ({"glance": [0.5, 0.5, 0, 0], "half a study": [0.8, 0, 0, 0.2]}, ["glance", *STUDIES]),
        ({"glance": [0.5, 0, 0.5, 0], "half a study": [0.4, 0, 0.6, 0]}, ["glance", *STUDIES]),
    ],
)
def test_looking_goes_on_while_the_turn_is_in_doubt(run, card, engine, turns, looks):
    engine.turns = turns
    assert run(shoot(card / "a.jpg")).best_turn == 0
    assert kinds(engine) == looks


@pytest.mark.parametrize(
    ("turns", "orientation", "route"),
    [
        ([0.3, 0.7, 0, 0], 1, "pixels"),
        ([0.3, 0, 0.7, 0], 1, "preview"),
        ([0.3, 0.7, 0, 0], 3, "preview"),
        ([0.05, 0.95, 0, 0], 3, "pixels"),
    ],
)
def test_the_pixels_are_read_only_for_a_turn_that_is_likely_enough(
    run, card, engine, turns, orientation, route
):
    engine.turns = dict.fromkeys(GLANCES + STUDIES, turns)
    outcome = run(shoot(card / "a.jpg", thumbnail=True, orientation=orientation))
    assert (outcome.route, outcome.turn) == (route, 0)


def test_a_large_picture_is_shrunk_once_for_all_looks(run, card, engine):
    (card / "a.jpg").write_bytes(camera_jpeg(picture(3608, 2728)))
    run(card / "a.jpg")
    assert {shape for _, shape in engine.looks} == {(170, 225)}


def test_a_flat_graphic_gets_one_glance_and_no_edit(run, card, engine):
    slide = np.zeros((240, 320, 3), np.uint8)
    slide[:, :30] = 255
    (card / "a.jpg").write_bytes(camera_jpeg(slide))
    outcome = run(card / "a.jpg")
    assert (outcome.best_turn, outcome.turn, outcome.review) == (90, 0, False)
    assert (outcome.status, len(engine.looks)) == ("unchanged", 1)


def test_a_sideways_preview_of_an_upright_photo_turns_nothing(run, card):
    stale = shoot(card / "thumbnail", 90).read_bytes()
    assert run(shoot(card / "a.jpg", thumbnail=stale)).turn == 0
