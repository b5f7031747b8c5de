from dcmd.base.images import turned
from dcmd.formats.jpeg.header import read_header
from tests.formats.jpeg.make import camera_jpeg, picture


def shoot(path, needs=0, seed=0, **metadata):
    """Write a wide JPEG whose bright sky is on top after a clockwise turn by `needs`."""
    upright = picture(*((240, 320) if needs % 180 else (320, 240)), seed) // 2
    upright[:40] = 255
    path.write_bytes(camera_jpeg(turned(upright, -needs), **metadata))
    return path


def header_of(path):
    with path.open("rb") as file:
        return read_header(file)
