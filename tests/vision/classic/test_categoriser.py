import itertools

import numpy as np

from dcmd.base.images import TURNS, turned
from dcmd.vision.classic.categoriser import signature
from dcmd.vision.classic.correlogram import (
    COLOURS,
    DISTANCES,
    colour_table,
    correlogram,
    perceptual,
)
from tests.vision.scenes import blotches

PALETTE = np.array(list(itertools.product((20, 130, 240), (60, 180), (100, 150))), np.uint8)
TABLE = colour_table(perceptual(PALETTE))


def test_the_correlogram_counts_neighbours_in_eight_directions():
    colours = np.random.default_rng(0).integers(3, size=(20, 24))
    measured = correlogram(PALETTE[colours], TABLE)
    assert measured.size == 576
    for distance, probabilities in zip(DISTANCES, measured, strict=True):
        counts = np.zeros((COLOURS, COLOURS))
        for (y, x), colour in np.ndenumerate(colours):
            for down, across in itertools.product((-distance, 0, distance), repeat=2):
                if (down or across) and 0 <= y + down < 20 and 0 <= x + across < 24:
                    counts[colour, colours[y + down, x + across]] += 1
        expected = counts / counts.sum(axis=1, keepdims=True).clip(1)
        np.testing.assert_allclose(probabilities, expected, rtol=0.02)


def test_no_turn_or_mirroring_changes_the_signature():
    picture = blotches(0)
    picture[:40] = 200
    views = [turned(picture, degrees) for degrees in TURNS] + [picture[::-1].copy()]
    for view in views:
        np.testing.assert_allclose(signature(view, TABLE), signature(picture, TABLE), atol=0.003)
    assert np.abs(signature(blotches(1), TABLE) - signature(picture, TABLE)).max() > 0.03
