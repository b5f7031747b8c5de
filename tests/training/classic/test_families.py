import numpy as np
import pytest

from dcmd.base.images import TURNS, turned
from dcmd.training.classic.families import FAMILIES
from dcmd.training.classic.quantiser import fit_densities
from dcmd.vision.classic.bayes import SIDE, colour_moments, turn_orders
from tests.vision.scenes import blotches


def test_the_detector_has_the_papers_600_features():
    assert colour_moments(blotches(0)).shape == (10, 10, 6)


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_reordering_equals_measuring_the_turned_picture(family):
    picture = blotches(0, (SIDE, SIDE))
    features = family.measure(picture)
    for degrees, order in zip(TURNS, turn_orders(features.shape, family.swap), strict=True):
        measured = family.measure(turned(picture, degrees)).ravel()
        assert np.abs(measured - features.ravel()[order]).mean() < 0.002


@pytest.mark.parametrize(("clusters", "sizes"), [(1, {1}), (3, {3, 4, 6})])
def test_mdl_spends_no_more_codewords_than_the_data_needs(clusters, sizes):
    rng = np.random.default_rng(0)
    centres = np.array([(30, 0, 0, 0), (30, 25, 0, 0), (30, 0, 25, 0)])[:clusters]
    features = (rng.choice(centres, 900) + rng.normal(size=(900, 4))).astype(np.float32)
    densities = fit_densities(features, turn_orders((2, 2, 1)), rng)
    assert len(densities.codebook) in sizes
    assert (densities.scores(features).argmax(axis=1) == 0).all()
