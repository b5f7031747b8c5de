import cv2
import numpy as np
import pytest

from dcmd.base.images import TURNS, turned
from dcmd.vision.classic.moments import FEATURES, LEVELS, REGIONS, SHAPE, STEPS, VIEWS, Moments
from tests.vision.scenes import blotches

ALL = Moments(np.arange(FEATURES))


def test_the_features_are_the_papers():
    assert (len(set(REGIONS)), FEATURES) == (131, 3930)


def test_integral_images_give_each_regions_mean_and_deviation():
    picture = blotches(0, (120, 60))
    blue, green, red = np.moveaxis(picture.astype(float), 2, 0)
    intensity = (red + green + blue) / 3
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    planes = {
        0: red,
        3: luma,
        7: np.abs(cv2.Sobel(intensity, -1, 0, 1)) / 4,
        8: np.abs(cv2.Sobel(intensity, -1, 1, 0)) / 4,
        10: (green - green.min()) * 255 / np.ptp(green),
    }
    measured = ALL.measure(picture).reshape(SHAPE) / STEPS
    for channel, plane in planes.items():
        parts = [plane[top:bottom, 2 * left : 2 * right] for top, bottom, left, right in REGIONS]
        expected = [[part.mean() for part in parts], [part.std() for part in parts]]
        np.testing.assert_allclose(measured[:, channel], expected, atol=1 / STEPS)


@pytest.mark.parametrize("size", [(144, 108), (144, 82), (50, 144), (144, 90)])
def test_remapping_equals_measuring_the_turned_and_mirrored_picture(size):
    picture = blotches(1, size)
    values = ALL.measure(picture).astype(int)
    for index, degrees in enumerate(TURNS):
        view = turned(picture, degrees)
        for mirrored, shown in enumerate([view, view[:, ::-1].copy()]):
            np.testing.assert_allclose(
                ALL.measure(shown), values[VIEWS[:, mirrored, index]], atol=1
            )


def test_selected_features_need_only_their_planes():
    features = np.ravel_multi_index(([0, 1, 1], [1, 10, 8], [5, 130, 17]), SHAPE)
    selected = Moments(features)
    assert selected.planes == [1, 8]
    assert selected.measure(blotches(2)).tolist() == ALL.measure(blotches(2))[features].tolist()


def test_the_purest_colours_stay_in_range():
    for colour in 255 * np.indices((2, 2, 2)).reshape(3, -1).T:
        picture = np.full((60, 60, 3), colour, np.uint8)
        picture[:, 30:] = 255 - colour
        assert ALL.measure(picture).max() < LEVELS
