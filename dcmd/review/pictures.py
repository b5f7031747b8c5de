"""A catalogued photo's file and pixels. No other file can be reached through here."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import cv2

from dcmd.errors import RefusedError
from dcmd.jpeg.header import Header
from dcmd.jpeg.pixels import read_pixels, read_preview
from dcmd.photofile import Content, PhotoFile
from dcmd.storage.places import Place, locate
from dcmd.storage.records import Photo
from dcmd.storage.volumes import mounted_volumes, volume_of
from dcmd.vision import sketch
from dcmd.vision.evidence import Image

NOT_INSERTED = "its card is not inserted"
CHANGED = "the file has changed since dcmd last looked at it"
MOST_DECODE_MB = 32
"""Less than the daemon gets, since it may be decoding too."""

_LEAST_SIDE = 256
_MOST_SIDE = 512
_STAND_IN_SIDE = 128


def path_of(photo: Photo) -> Path:
    if path := locate(photo, mounted_volumes()):
        return path
    raise RefusedError(NOT_INSERTED)


@contextmanager
def opened(photo: Photo) -> Iterator[tuple[BinaryIO, Header]]:
    """Open the photo's file, provided that it still is the one in the catalogue."""
    path = path_of(photo)
    try:
        with PhotoFile(Place(path, volume_of(path))) as source:
            content = Content.read(source.file)
            if content.fingerprint != photo.fingerprint:
                raise RefusedError(CHANGED)
            yield source.file, content.header
    except OSError as error:
        raise RefusedError(f"the file cannot be read: {error.strerror}") from error


def preview(photo: Photo) -> bytes | None:
    """The quickest picture: the one embedded in the file, or else the catalogue's sketch."""
    with suppress(RefusedError), opened(photo) as (file, header):
        if (image := read_preview(file, header)) is not None:
            return _encode(image)
    if photo.sketch is None:
        return None
    size = _fitted(photo.width, photo.height, _STAND_IN_SIDE)
    stand_in = cv2.resize(sketch.to_image(photo.sketch), size, interpolation=cv2.INTER_CUBIC)
    return cv2.imencode(".jpg", stand_in)[1].tobytes()


def thumbnail(photo: Photo, memory_mb: int) -> bytes:
    """From the picture itself, which an embedded preview may no longer match."""
    with opened(photo) as (file, header):
        return _encode(read_pixels(file, header, _LEAST_SIDE, min(memory_mb, MOST_DECODE_MB)))


def _encode(image: Image) -> bytes:
    height, width = image.shape[:2]
    size = _fitted(width, height, min(max(width, height), _MOST_SIDE))
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()


def _fitted(width: int, height: int, side: int) -> tuple[int, int]:
    scale = side / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))
