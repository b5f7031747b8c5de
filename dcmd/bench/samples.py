"""Camera files made from pictures, for the demo, the profiler and the benchmarks."""

import struct
from datetime import datetime
from typing import cast

import cv2
import numpy as np

from dcmd.base.images import Image

_ASCII, _SHORT, _LONG = 2, 3, 4
_THUMBNAIL = (160, 120)
_XMP = (
    b'http://ns.adobe.com/xap/1.0/\0<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>'
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/">'
    b"<xmp:Rating>0</xmp:Rating></rdf:Description></rdf:RDF></x:xmpmeta>"
    b'%b<?xpacket end="w"?>'
)


def camera_file(image: Image, taken: datetime, quality: int = 92, xmp_padding: int = 0) -> bytes:
    """Store a picture as a camera without a sensor does: Orientation 1, and a thumbnail.

    With `xmp_padding` it has an XMP packet with that much room, as many cameras write.
    """
    tiff = _tiff(taken, _encode(_letterboxed(image), 80))
    bodies = [b"Exif\0\0" + tiff, *([_XMP % (b" " * xmp_padding)] if xmp_padding else [])]
    metadata = b"".join(b"\xff\xe1" + struct.pack(">H", len(body) + 2) + body for body in bodies)
    jpeg = _encode(image, quality)
    after_jfif = 4 + int.from_bytes(jpeg[4:6])
    return jpeg[:2] + metadata + jpeg[after_jfif:]


def editor_file(image: Image, quality: int = 92, is_progressive: bool = False) -> bytes:
    """Store a picture as an export does that keeps no metadata."""
    options = cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_PROGRESSIVE, int(is_progressive)
    return cv2.imencode(".jpg", image, options)[1].tobytes()


def enlarged(image: Image, size: tuple[int, int], seed: int) -> Image:
    """Scale up and add sensor noise, without which the file is far smaller than a camera's."""
    large = cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    noise = np.random.default_rng(seed).integers(0, 9, (100, size[0], 1), np.uint8).repeat(3, 2)
    for top in range(0, size[1], len(noise)):
        band = large[top : top + len(noise)]
        cv2.add(band, noise[: len(band)], band)
    return cast(Image, large)


def drawn_landscape(width: int, height: int, seed: int) -> Image:
    """Snowy ridges above a meadow, for a board that has no photos yet."""
    rng = np.random.default_rng(seed)
    depth = np.linspace(0, 1, height)[:, None]

    def roughness() -> np.ndarray:
        octaves = (cv2.resize(rng.normal(0, n**-0.8, (n, n)), (width, height)) for n in (5, 15, 90))
        return np.asarray(sum(octaves))

    canvas = np.array([200, 120, 60]) + depth[..., None] * (90, 190, 260) * np.ones((width, 1))
    ridge = roughness()[0] * 0.3
    layers = (
        (0.3 + ridge, (240, 230, 225)),
        (0.38 + ridge / 2 + roughness() * 0.3, (125, 110, 100)),
        (0.62 + roughness()[0] * 0.15, (55, 75, 50)),
        (0.8 + roughness()[0] * 0.04, (60, 135, 100)),
    )
    for top, colour in layers:
        shaded = (1 + 0.5 * roughness())[..., None] * colour
        canvas = np.where((depth > top)[..., None], shaded, canvas)
    return np.asarray(canvas.clip(0, 255), np.uint8)


def _encode(image: Image, quality: int) -> bytes:
    sampling = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, quality, *sampling))[1].tobytes()


def _letterboxed(image: Image) -> Image:
    scale = min(box / side for box, side in zip(_THUMBNAIL, image.shape[1::-1], strict=True))
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    bars = [box - side for box, side in zip(_THUMBNAIL[::-1], small.shape[:2], strict=True)]
    return np.pad(small, [(bar // 2, bar - bar // 2) for bar in bars] + [(0, 0)])


def _tiff(taken: datetime, thumbnail: bytes) -> bytes:
    def directory(following: int, *entries: tuple[int, int, int, int]) -> bytes:
        packed = b"".join(struct.pack("<HHII", *entry) for entry in entries)
        return struct.pack("<H", len(entries)) + packed + struct.pack("<I", following)

    model, date = b"Sample camera\0", taken.strftime("%Y:%m:%d %H:%M:%S\0").encode()
    model_at = 8
    date_at = model_at + len(model)
    exif_at = date_at + len(date)
    exif = directory(0, (0x9003, _ASCII, len(date), date_at))
    main_at = exif_at + len(exif)
    second_at = main_at + len(directory(0)) + 3 * 12
    thumbnail_at = second_at + len(directory(0)) + 3 * 12
    main = directory(
        second_at,
        (0x0110, _ASCII, len(model), model_at),
        (0x0112, _SHORT, 1, 1),  # Orientation
        (0x8769, _LONG, 1, exif_at),
    )
    second = directory(
        0,
        (0x0103, _SHORT, 1, 6),  # Compressed as a JPEG
        (0x0201, _LONG, 1, thumbnail_at),
        (0x0202, _LONG, 1, len(thumbnail)),
    )
    return b"II*\0" + struct.pack("<I", main_at) + model + date + exif + main + second + thumbnail
