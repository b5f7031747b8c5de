"""A catalogued photo's file and pixels. No other file can be reached through here."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2

from dcmd.base.errors import RefusedError
from dcmd.base.images import Image
from dcmd.catalogue.records import Photo
from dcmd.disk.places import Place, locate
from dcmd.disk.volumes import mounted_volumes, volume_of
from dcmd.formats.interface import Content
from dcmd.process.photofile import PhotoFile
from dcmd.vision import sketch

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
def opened(photo: Photo) -> Iterator[Content]:
    """Open the photo's file, provided that it still is the one in the catalogue."""
    path = path_of(photo)
    try:
        with PhotoFile(Place(path, volume_of(path))) as source:
            content = source.read()
            if content.content_hash != photo.fingerprint:
                raise RefusedError(CHANGED)
            yield content
    except OSError as error:
        raise RefusedError(f"the file cannot be read: {error.strerror}") from error


def preview(photo: Photo) -> bytes | None:
    """The quickest picture: the one embedded in the file, or else the catalogue's sketch."""
    with suppress(RefusedError), opened(photo) as content:
        if (image := content.preview()) is not None:
            return _encode(image)
    if photo.sketch is None:
        return None
    size = _fitted(photo.width, photo.height, _STAND_IN_SIDE)
    stand_in = cv2.resize(sketch.to_image(photo.sketch), size, interpolation=cv2.INTER_CUBIC)
    return cv2.imencode(".jpg", stand_in)[1].tobytes()


def thumbnail(photo: Photo, memory_mb: int) -> bytes:
    """From the picture itself, which an embedded preview may no longer match."""
    with opened(photo) as content:
        return _encode(content.pixels(_LEAST_SIDE, min(memory_mb, MOST_DECODE_MB)))


def _encode(image: Image) -> bytes:
    height, width = image.shape[:2]
    size = _fitted(width, height, min(max(width, height), _MOST_SIDE))
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()


def _fitted(width: int, height: int, side: int) -> tuple[int, int]:
    scale = side / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))
