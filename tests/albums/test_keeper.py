import cv2
import pytest

from dcmd.albums import blur
from dcmd.albums.similar import sharpest
from dcmd.config import Config
from tests.albums.pictures import shapes, soft


@pytest.fixture
def keep(catalogue, add, tmp_path):
    def keep(*images):
        ids = [add(image=image, width=image.shape[1], height=image.shape[0]) for image in images]
        list(blur.measure(catalogue, Config(state_dir=tmp_path), ids))
        return ids.index(sharpest(catalogue, ids))

    return keep


def exported(image, width):
    small = cv2.resize(image, (width, width * 3 // 4), interpolation=cv2.INTER_AREA)
    return cv2.addWeighted(small, 1.5, soft(small, 1), -0.5, 0)


@pytest.mark.parametrize("sigma", [0.8, 5])
def test_an_original_beats_its_sharpened_copies_even_if_it_is_blurred(keep, sigma):
    original = soft(shapes(size=(1600, 1200)), sigma)
    assert keep(exported(original, 640), original, exported(original, 1024)) == 1


def test_a_small_sharp_photo_beats_a_large_smear(keep):
    scene = shapes(size=(1600, 1200))
    assert keep(soft(scene, 8), exported(scene, 1024)) == 1
