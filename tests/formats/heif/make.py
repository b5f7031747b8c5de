"""Build HEIF files as phones and cameras lay them out.

heic(picture(), orientation=6, tile=256, thumbnail=True, exif=exif_block(orientation=6))
phone_heic(picture())  # 12 megapixels in 48 tiles
"""

import io
import struct
from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np
import pillow_heif

from tests.formats.jpeg import make as jpeg

GAIN_MAP = b"urn:com:apple:photo:2020:aux:hdrgainmap"
DEPTH_MAP = b"urn:mpeg:hevc:2015:auxid:2"
# For each EXIF Orientation: quarter turns anticlockwise, and then the mirror's axis.
_TRANSFORMS = {1: (0, None), 2: (0, 1), 3: (2, None), 4: (0, 0), 5: (3, 1), 6: (3, None)}
_TRANSFORMS |= {7: (3, 0), 8: (1, None)}


@dataclass
class Item:
    type: bytes
    data: bytes
    properties: list = field(default_factory=list)
    references: dict = field(default_factory=dict)
    """Item numbers, which count from 1, by the type of reference."""
    hidden: bool = False


def box(kind, body, version=None, flags=0):
    full = b"" if version is None else bytes([version]) + flags.to_bytes(3)
    return struct.pack(">I4s", 8 + len(full + body), kind) + full + body


def size_property(width, height):
    return box(b"ispe", struct.pack(">II", width, height), 0)


def transforms(orientation):
    """None gives no property at all, where 1 gives a rotation by nothing, as Apple writes."""
    if orientation is None:
        return []
    quarters, axis = _TRANSFORMS[orientation]
    return [box(b"irot", bytes([quarters]))] + [box(b"imir", bytes([axis or 0]))] * (
        axis is not None
    )


def exif_block(orientation=None, make="Apple", photo=()):
    main = [(0x10F, jpeg.ASCII, make)] + [(0x112, jpeg.SHORT, orientation)] * bool(orientation)
    return jpeg.exif(main, photo, order=">")[10:]


def coded(image, *properties, **options):
    """One HEVC picture. Its sides must be even, and at least 64."""
    height, width = image.shape[:2]
    configuration, data = _encode(image.tobytes(), width, height)
    return Item(
        b"hvc1", data, [configuration, size_property(width, height), *properties], **options
    )


@cache
def _encode(pixels, width, height):
    file, settings = io.BytesIO(), {"preset": "ultrafast", "x265:pools": "1"}
    pillow_heif.encode("BGR", (width, height), pixels, file, quality=50, enc_params=settings)
    data = file.getvalue()
    at = data.index(b"hvcC") - 4
    return data[at : at + int.from_bytes(data[at : at + 4])], data[data.index(b"mdat") + 4 :]


def items_of(image, orientation=1, tile=None, thumbnail=False, maps=(), exif=None, xmp=None):
    """The primary picture, which stores `image` as it is, and then all that belongs to it."""
    height, width = image.shape[:2]
    turned = transforms(orientation)
    if tile:
        down, across = -(-height // tile), -(-width // tile)
        padding = (0, down * tile - height), (0, across * tile - width), (0, 0)
        rows = np.vsplit(np.pad(image, padding, mode="edge"), down)
        tiles = [coded(part, hidden=True) for row in rows for part in np.hsplit(row, across)]
        layout = struct.pack(">2xBBHH", down - 1, across - 1, width, height)
        inputs = {b"dimg": range(2, len(tiles) + 2)}
        items = [Item(b"grid", layout, [size_property(width, height), *turned], inputs), *tiles]
    else:
        items = [coded(image, *turned)]
    scale = 320 / max(width, height)
    small = cv2.resize(image, [round(side * scale / 2) * 2 for side in (width, height)])
    if thumbnail:
        items.append(coded(small, *turned, references={b"thmb": [1]}))
    for name in maps:
        kind = box(b"auxC", name + b"\0", 0)
        items.append(coded(small, kind, *turned, references={b"auxl": [1]}, hidden=True))
    if exif:
        items.append(Item(b"Exif", b"\0\0\0\6Exif\0\0" + exif, references={b"cdsc": [1]}))
    if xmp:
        items.append(Item(b"mime", xmp, references={b"cdsc": [1]}))
    return items


def pack(items, free=0, trailer=b"", base_offsets=False, wide_places=False):
    """`free` bytes of room follow the `meta` box. Equal properties are shared."""
    properties = list(dict.fromkeys(p for item in items for p in item.properties))
    size = 2 if wide_places else 1
    infos, references, associations = b"", b"", b""
    for number, item in enumerate(items, 1):
        names = b"\0application/rdf+xml\0" if item.type == b"mime" else b"\0"
        infos += box(b"infe", struct.pack(">H2x4s", number, item.type) + names, 2, item.hidden)
        for kind, targets in item.references.items():
            references += box(
                kind, struct.pack(f">HH{len(targets)}H", number, len(targets), *targets)
            )
        associations += struct.pack(">HB", number, len(item.properties))
        for one in item.properties:
            essential = (one[4:8] != b"ispe") << 8 * size - 1
            associations += (essential | properties.index(one) + 1).to_bytes(size)

    def head(at):
        places = struct.pack(">BBH", 0x44, 0x40, len(items))
        for number, item in enumerate(items, 1):
            base, offset = (at, 0) if base_offsets else (0, at)
            places += struct.pack(">H4xIHII", number, base, 1, offset, len(item.data))
            at += len(item.data)
        listed = box(b"ipma", len(items).to_bytes(4) + associations, 0, wide_places)
        parts = [
            box(b"hdlr", bytes(4) + b"pict" + bytes(13), 0),
            box(b"pitm", b"\0\1", 0),
            box(b"iinf", len(items).to_bytes(2) + infos, 0),
            box(b"iref", references, 0) if references else b"",
            box(b"iprp", box(b"ipco", b"".join(properties)) + listed),
            box(b"iloc", places, 1),
        ]
        room = box(b"free", bytes(free)) if free else b""
        return box(b"ftyp", b"heic\0\0\0\0mif1heic") + box(b"meta", b"".join(parts), 0) + room

    return head(len(head(0)) + 8) + box(b"mdat", b"".join(item.data for item in items)) + trailer


def heic(image=None, **options):
    return pack(items_of(jpeg.picture(384, 256) if image is None else image, **options))


def phone_heic(image, orientation=1, thumbnail=True):
    """Twelve megapixels in tiles of 512, with a gain map and EXIF."""
    size = (4032, 3024) if image.shape[1] >= image.shape[0] else (3024, 4032)
    return heic(
        cv2.resize(image, size),
        orientation=orientation,
        tile=512,
        thumbnail=thumbnail,
        maps=[GAIN_MAP],
        exif=exif_block(orientation),
    )
