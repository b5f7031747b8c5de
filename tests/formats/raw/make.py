"""Build RAW files: a DNG that darktable develops, and the outline of each maker's format.

dng(picture(), orientation=1)
MAKERS["nef"](picture(), orientation=6)
"""

import io
import struct

import cv2
import numpy as np
import tifffile

from tests.formats.heif.make import box
from tests.formats.jpeg.make import (
    ASCII,
    LONG,
    SHORT,
    UNDEFINED,
    camera_jpeg,
    directory,
    encode,
    thumbnail_of,
)

TAKEN = "2024:05:06 07:08:09"
_SRGB_FROM_XYZ = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]
_LOSSLESS_JPEG = bytes.fromhex("ffd8 ffc3 000b 0c 0fff 0fff 01 011100 ffda 0008 01 0100 010000")


def dng(image, orientation=1, preview=True):
    """A Bayer mosaic of `image` behind an uncompressed preview, as Android phones write."""
    linear = ((image / 255) ** 2.2 * 40_000).astype(np.uint16)
    cells = linear[..., 1].copy()
    cells[::2, ::2], cells[1::2, 1::2] = linear[::2, ::2, 2], linear[1::2, 1::2, 0]
    tags = [
        (271, "s", 0, "dcmd"),
        (272, "s", 0, "Test"),
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "dcmd Test"),
        (50721, "2i", 9, [part for value in _SRGB_FROM_XYZ for part in (value, 10_000)]),
        (50728, "2I", 3, (1, 1) * 3),
        (50778, "H", 1, 21),
    ]
    sensor = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "I", 1, 65535)]
    output = io.BytesIO()
    with tifffile.TiffWriter(output) as writer:
        if preview:
            small = cv2.resize(image, None, fx=0.75, fy=0.75)[..., ::-1]
            writer.write(small, subfiletype=1, subifds=1, extratags=tags, metadata=None)
        extra = sensor if preview else tags + sensor
        writer.write(cells, photometric="cfa", extratags=extra, metadata=None)
    return output.getvalue()


class _File:
    """Directories and data, each placed behind the last, so that offsets are known in turn."""

    def __init__(self, mark=b"II*\0", extra=b""):
        self.data = bytearray(mark + bytes(4) + extra)

    def add(self, data):
        at = len(self.data)
        self.data += data + bytes(len(data) % 2)
        return at

    def directory(self, entries, following=0):
        return self.add(directory(entries, len(self.data), following=following))

    def jpeg(self, data, tags=(0x201, 0x202)):
        return [(tags[0], LONG, self.add(data)), (tags[1], LONG, len(data))]

    def sensor(self, image):
        size = [(0x100, LONG, 4 * image.shape[1]), (0x101, LONG, 4 * image.shape[0])]
        return size + self.jpeg(_LOSSLESS_JPEG + image.tobytes()[:5000], (0x111, 0x117))

    def finish(self, orientation, entries, photo=(), following=0):
        photo = self.directory([(0x9003, ASCII, TAKEN), *photo])
        main = [(0x10F, ASCII, "Maker"), (0x112, SHORT, orientation), (0x8769, LONG, photo)]
        struct.pack_into("<I", self.data, 4, self.directory(main + entries, following))
        return bytes(self.data)


def cr2(image, orientation=1):
    file = _File(extra=b"CR\2\0\0\0\0\0")
    sensor = file.directory([*file.sensor(image), (0x103, SHORT, 6)])
    thumbnail = file.directory(file.jpeg(thumbnail_of(image, letterbox=True)), sensor)
    preview = [*file.jpeg(encode(image), (0x111, 0x117)), (0x103, SHORT, 6)]
    return file.finish(orientation, preview, following=thumbnail)


def nef(image, orientation=1):
    file = _File()
    preview = file.directory(file.jpeg(encode(image)))
    sensor = file.directory([*file.sensor(image), (0x106, SHORT, 32803)])
    return file.finish(orientation, [(330, LONG, struct.pack("<II", preview, sensor))])


def arw(image, orientation=1):
    file = _File()
    sensor = file.directory([*file.sensor(image), (0x106, SHORT, 32803)])
    return file.finish(orientation, [*file.jpeg(encode(image)), (330, LONG, sensor)])


def pef(image, orientation=1):
    file = _File()
    preview = file.directory(file.jpeg(encode(image)))
    thumbnail = file.directory(file.jpeg(thumbnail_of(image, letterbox=True)), preview)
    return file.finish(orientation, [*file.sensor(image), (0x106, SHORT, 32803)], (), thumbnail)


def orf(image, orientation=1):
    file, preview = _File(b"IIRO"), encode(image)
    settings = directory([(0x101, LONG, 60), (0x102, LONG, len(preview))], 30)
    note = b"OLYMPUS\0II\3\0" + directory([(0x2020, 13, 30)], 12) + settings + preview
    return file.finish(orientation, file.sensor(image), [(0x927C, UNDEFINED, note)])


def rw2(image, orientation=1):
    file, (height, width) = _File(b"IIU\0"), image.shape[:2]
    borders = [(tag, SHORT, at) for tag, at in enumerate((4, 8, 4 + 4 * height, 8 + 4 * width), 4)]
    data = (0x118, LONG, file.add(image.tobytes()[:5000]))
    return file.finish(orientation, [*borders, data, (0x2E, UNDEFINED, encode(image))])


def raf(image, orientation=1):
    preview = camera_jpeg(image, orientation=orientation, make="Maker", thumbnail="letterbox")
    records = struct.pack(">IHHHH", 1, 0x111, 4, 4 * image.shape[0], 4 * image.shape[1])
    at = 108 + len(preview)
    places = struct.pack(">6I", 108, len(preview), at, len(records), at + len(records), 5000)
    return (
        b"FUJIFILMCCD-RAW ".ljust(84, b"\0") + places + preview + records + image.tobytes()[:5000]
    )


def cr3(image, orientation=1):
    def block(name, entries):
        return box(name, b"II*\0\x08\0\0\0" + directory(entries, 8))

    size = [(0xA002, LONG, 4 * image.shape[1]), (0xA003, LONG, 4 * image.shape[0])]
    canon = [
        bytes.fromhex("85c0b687820f11e08111f4ce462b6a48"),
        block(b"CMT1", [(0x10F, ASCII, "Maker"), (0x112, SHORT, orientation)]),
        block(b"CMT2", [(0x9003, ASCII, TAKEN), *size]),
        box(b"THMB", bytes(16) + thumbnail_of(image, letterbox=True)),
    ]
    preview = bytes(8) + box(b"PRVW", bytes(16) + encode(image))
    return (
        box(b"ftyp", b"crx \0\0\0\1crx isom")
        + box(b"moov", box(b"uuid", b"".join(canon)))
        + box(b"uuid", bytes.fromhex("eaf42b5e1c984b88b9fbb7dc406e4d16") + preview)
        + box(b"mdat", image.tobytes()[:5000])
    )


MAKERS = {maker.__name__: maker for maker in (arw, cr2, cr3, dng, nef, orf, pef, raf, rw2)}
