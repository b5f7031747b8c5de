"""A photo's pixels as displayed, from its preview or from the picture itself."""

import io
from collections.abc import Iterator
from typing import BinaryIO, cast

import cv2
import numpy as np

from dcmd.base.errors import RefusedError
from dcmd.base.images import Image
from dcmd.base.orientation import displayed
from dcmd.formats.jpeg.header import Header, read_header
from dcmd.formats.jpeg.progressive import has_block_means, read_block_means
from dcmd.formats.jpeg.segments import picture_end, read_at
from dcmd.formats.limits import check_memory
from dcmd.formats.metadata.exif import ORIENTATION

MIN_PREVIEW_SIDE = 76  # what is left of a 160 x 120 thumbnail of a tall 2:3 photo
_MAX_PREVIEW_BYTES = 128 << 10
_MAX_PREVIEW_PIXELS = 2_500_000
_PREVIEW_SIDE = 192
_BAR_LEVEL = 24
_UNDECODABLE = "the picture cannot be decoded: it is damaged or a rare kind of JPEG"
_SCALES = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}


def read_preview(file: BinaryIO, header: Header) -> Image | None:
    """A small embedded copy of the picture, or None if there is none to trust."""
    if header.facts.edited:
        return None
    for jpeg in _previews(file, header):
        image = _decode_preview(jpeg)
        if image is not None:
            image = without_bars(image, header.width / header.height)
        if image is not None and min(image.shape[:2]) >= MIN_PREVIEW_SIDE:
            return displayed(image, header.orientation)
    return None


def read_pixels(file: BinaryIO, header: Header, min_side: int, memory_mb: int) -> Image:
    """Decode at the smallest scale that keeps `min_side`. `file` must have a descriptor."""
    scale = _scale(header, min_side)
    output = 2 * 3 * header.width * header.height // scale**2  # decoded, then turned
    is_one_scan = header.segments[-1].head[:1] == bytes([len(header.frame.sampling)])
    buffer = 0 if is_one_scan and not header.progressive else header.frame.coefficient_bytes
    by_means = output + buffer > memory_mb << 20 and scale == 8 and has_block_means(header)
    check_memory(output + (buffer // 8 if by_means else buffer), memory_mb)
    _read_through(file, header)
    if by_means:
        return displayed(read_block_means(file, header), header.orientation)
    flags = _SCALES[scale] | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imread(f"/proc/self/fd/{file.fileno()}", flags)
    if image is None:
        raise RefusedError(_UNDECODABLE)
    return displayed(cast(Image, image), header.orientation)


def decode_jpeg(jpeg: bytes, min_side: int, memory_mb: int) -> Image:
    """Decode a JPEG that another file embeds, as stored, at the smallest scale that will do."""
    file = io.BytesIO(jpeg)
    header = read_header(file)
    picture_end(file, header.scan_start, header.size)
    scale = _scale(header, min_side)
    buffer = header.frame.coefficient_bytes if header.progressive else 0
    check_memory(len(jpeg) + buffer + 2 * 3 * header.width * header.height // scale**2, memory_mb)
    image = cv2.imdecode(
        np.frombuffer(jpeg, np.uint8), _SCALES[scale] | cv2.IMREAD_IGNORE_ORIENTATION
    )
    if image is None:
        raise RefusedError(_UNDECODABLE)
    return cast(Image, image)


def _read_through(file: BinaryIO, header: Header) -> None:
    """libjpeg takes a read error for the end of the file, and paints the rest grey.

    Reading first raises that error here, and leaves the data in the page cache for the decoder.
    """
    try:
        picture_end(file, header.scan_start, header.size)
    except RefusedError:
        if read_at(file, header.size - 4, 4) != b"SEFT":  # Samsung's panoramas have no end marker
            raise


def _scale(header: Header, min_side: int) -> int:
    side = min(header.width, header.height)
    return next((scale for scale in _SCALES if -(-side // scale) >= min_side), 1)


def _previews(file: BinaryIO, header: Header) -> Iterator[bytes]:
    for exif in header.exifs[:1]:
        if exif.tiff.number(exif.thumbnail, ORIENTATION) not in (0, header.orientation):
            return
        yield exif.thumbnail_jpeg
    small = [p for p in header.pictures if p.is_preview and p.size <= _MAX_PREVIEW_BYTES]
    for picture in small[:1]:
        yield read_at(file, picture.start, picture.size)


def _decode_preview(jpeg: bytes) -> Image | None:
    file = io.BytesIO(jpeg)
    try:
        header = read_header(file)
        picture_end(file, header.scan_start, header.size)
    except RefusedError:
        return None
    if header.width * header.height > _MAX_PREVIEW_PIXELS:
        return None
    flags = _SCALES[_scale(header, _PREVIEW_SIDE)] | cv2.IMREAD_IGNORE_ORIENTATION
    return cast(Image | None, cv2.imdecode(np.frombuffer(jpeg, np.uint8), flags))


def without_bars(image: Image, aspect: float) -> Image | None:
    """Crop to the photo's shape. None if the surplus is not black, as after a crop or turn."""
    height, width = image.shape[:2]
    is_tall = width / height < aspect
    rows = image if is_tall else image.swapaxes(0, 1)
    surplus = len(rows) - (width / aspect if is_tall else height * aspect)
    if surplus <= 0.03 * len(rows):
        return image
    bar = round(surplus / 2)
    # Cameras round the bars to whole blocks, so only their outer part is sure to be black.
    sure = max(1, bar - 4)
    if max(rows[:sure].mean(), rows[-sure:].mean()) > _BAR_LEVEL:
        return None
    rows = rows[bar + 1 : -bar - 1]
    return np.ascontiguousarray(rows if is_tall else rows.swapaxes(0, 1))
