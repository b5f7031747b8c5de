from datetime import datetime, timedelta

import cv2
import numpy as np
import pytest

from dcmd.albums import blur
from dcmd.albums.neighbours import nearest
from dcmd.albums.scope import Scope
from dcmd.albums.similar import exact_copies, similar_groups
from dcmd.config import Config
from dcmd.vision.evidence import TURNS, turned
from dcmd.vision.sketch import draw
from tests.albums.pictures import scene_vector, shapes, soft


def members(catalogue):
    return [group.photo_ids for group in similar_groups(catalogue)]


@pytest.mark.parametrize("has_scene", [True, False])
def test_retakes_group_at_any_turn_and_other_photos_do_not(catalogue, add, has_scene):
    def shot(image, seed, near):
        return add(sketch=draw(image), scene=scene_vector(seed, near) if has_scene else None)

    retake = cv2.convertScaleAbs(shapes()[15:, :-20], alpha=0.8)
    burst = [shot(shapes(), 0, 1), *(shot(turned(retake, turn), 0, turn) for turn in TURNS)]
    for seed in range(1, 20):
        shot(shapes(seed), seed, 0)
    add(sketch=None)
    assert members(catalogue) == [burst]


def test_the_same_kind_of_scene_with_another_layout_is_no_retake(catalogue, add):
    for near in range(5):
        add(sketch=draw(shapes(near)), scene=scene_vector(0, near, spread=12))
    assert members(catalogue) == []


@pytest.mark.parametrize(("seconds", "is_burst"), [(2, True), (3600, False)])
def test_seconds_apart_the_subject_may_move_more(catalogue, add, seconds, is_burst):
    moved, start = shapes(), datetime(2024, 7, 14)
    moved[:, 185:] = shapes(1)[:, 185:]
    first = add(sketch=draw(shapes()), scene=scene_vector(0), taken=start)
    second = add(sketch=draw(moved), scene=scene_vector(0, 1), taken=start + timedelta(0, seconds))
    assert members(catalogue) == [[first, second]] * is_burst


def test_the_sharpest_is_suggested_once_blur_is_measured(catalogue, add, tmp_path):
    ids = [add(image=soft(shapes(), sigma), scene=scene_vector(0)) for sigma in (1.5, 0.5, 1)]
    assert similar_groups(catalogue)[0].sharpest is None
    list(blur.measure(catalogue, Config(state_dir=tmp_path), ids))
    assert similar_groups(catalogue)[0].sharpest == ids[1]


def test_copies_are_known_across_cards_and_are_not_retakes(catalogue, add, card):
    away = add(image=shapes(), volume="1234-ABCD/EOS", path=b"DCIM/100CANON/IMG_0001.JPG")
    here = add(image=shapes())
    elsewhere = [add(image=shapes(1), volume=name) for name in ("A/", "B/")]
    assert exact_copies(catalogue) == [[away, here], elsewhere]
    assert exact_copies(catalogue, Scope.under(card)) == [[away, here]]
    assert members(catalogue) == []
    retake = add(image=shapes()[5:])
    assert members(catalogue) == [[here, retake]]


def test_a_long_time_lapse_is_one_group(catalogue, add):
    drawn = draw(shapes())
    frames = [add(sketch=drawn, scene=scene_vector(0, near)) for near in range(300)]
    assert members(catalogue) == [frames]


def test_neighbours_are_found_among_far_more_vectors_than_a_block_holds():
    vectors = np.frombuffer(b"".join(scene_vector(i // 2, i) for i in range(3000)), np.int8)
    found = nearest(vectors.reshape(-1, 128), 0.8)
    assert np.mean(found.max(axis=1) == np.arange(3000) ^ 1) > 0.99
    assert (found >= 0).sum(axis=1).max() == 1
