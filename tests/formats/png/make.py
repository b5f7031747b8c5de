"""Build PNG files.

png(picture(), bits=16, before=[exif_chunk(orientation=6)], after=[xmp_chunk(packet())])
"""

import struct
import zlib

import cv2
import numpy as np

from tests.formats.jpeg import make as jpeg

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PASSES = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]


def chunk(kind, body=b""):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def exif_chunk(orientation=None, make="Epson"):
    main = [(0x10F, jpeg.ASCII, make)] + [(0x112, jpeg.SHORT, orientation)] * bool(orientation)
    return chunk(b"eXIf", jpeg.exif(main)[10:])


def xmp_chunk(packet, compressed=False):
    text = zlib.compress(packet) if compressed else packet
    return chunk(b"iTXt", b"XML:com.adobe.xmp\0" + bytes([compressed]) + b"\0\0\0" + text)


def png(image, bits=8, before=(), after=()):
    """`before` and `after` are whole chunks on either side of the picture data."""
    options = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_PAETH]
    samples = image.astype(np.uint16) * 256 + 99 if bits == 16 else image
    data = cv2.imencode(".png", samples, options)[1].tobytes()
    return b"".join([data[:33], *before, data[33:-12], *after, data[-12:]])


def interlaced(image):
    passes = [image[y::down, x::across, ::-1] for x, y, across, down in [*_PASSES, (0, 1, 1, 2)]]
    rows = b"".join(b"\0" + row.tobytes() for part in passes if part.size for row in part)
    return assembled(image.shape[1], image.shape[0], zlib.compress(rows, 1), interlace=1)


def assembled(width, height, data, bits=8, interlace=0):
    header = struct.pack(">IIBB2xB", width, height, bits, 2, interlace)
    return SIGNATURE + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND")
