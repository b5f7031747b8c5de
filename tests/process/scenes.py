import numpy as np

from dcmd.base.images import turned
from dcmd.formats.jpeg.header import read_header
from tests.formats.jpeg.make import camera_jpeg, picture


def shoot(path, needs=0, seed=0, **metadata):
    """Write a wide JPEG whose bright sky is on top after a clockwise turn by `needs`."""
    upright = picture(*((240, 320) if needs % 180 else (320, 240)), seed) // 2
    upright[:40] = 255
    path.write_bytes(camera_jpeg(turned(upright, -needs), **metadata))
    return path


def shoot_faint(path, needs, odds, seed=0, **metadata):
    """Like `shoot`, with a sky that makes SkyEngine favour the right turn only by these odds."""
    shape = (320, 240, 3) if needs % 180 else (240, 320, 3)
    upright = np.random.default_rng(seed).integers(60, 140, shape, np.uint8)
    upright[:20, 20:-20] += round(8 * np.log(odds) * shape[1] / (shape[1] - 40))
    path.write_bytes(camera_jpeg(turned(upright, -needs), **metadata))
    return path


def header_of(path):
    with path.open("rb") as file:
        return read_header(file)
