"""Build synthetic camera JPEGs.

camera_jpeg(picture(), orientation=6, make="Canon", thumbnail="letterbox", xmp=packet(...))
"""

import io
import struct

import cv2
import numpy as np

from dcmd.base.splice import spliced

XMP_ID = b"http://ns.adobe.com/xap/1.0/\0"
ASCII, SHORT, LONG, UNDEFINED, SIGNED_SHORT = 2, 3, 4, 7, 8


def picture(width=640, height=480, seed=0):
    """Smooth random colours, which differ under every turn and flip."""
    coarse = np.random.default_rng(seed).integers(40, 256, (6, 8, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def encode(image, quality=90, progressive=False, options=()):
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, *options]
    options += [cv2.IMWRITE_JPEG_PROGRESSIVE, int(progressive)]
    data = cv2.imencode(".jpg", image, options)[1].tobytes()
    return data[:2] + data[20:]  # cameras write no JFIF segment


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


def thumbnail_of(image, letterbox=False):
    """160 pixels wide or tall; with `letterbox`, centred on black 160 x 120."""
    height, width = image.shape[:2]
    scale = min(160 / width, (120 if letterbox else 160) / height)
    width, height = round(width * scale), round(height * scale)
    small = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    if letterbox:
        frame = np.zeros((120, 160, *image.shape[2:]), np.uint8)
        top, left = (120 - height) // 2, (160 - width) // 2
        frame[top : top + height, left : left + width] = small
        small = frame
    return encode(small)


def directory(entries, at, order="<", following=0):
    """A TIFF directory for position `at`, and its values. Entries are (tag, type, value)."""
    rows, values = b"", b""
    values_at = at + 2 + 12 * len(entries) + 4
    for tag, kind, value in sorted(entries, key=lambda entry: entry[0]):
        if isinstance(value, int):
            count, data = 1, struct.pack(order + ("H" if kind == SHORT else "I"), value)
        else:
            data = value.encode() + b"\0" if isinstance(value, str) else value
            count = len(data) // {SHORT: 2, SIGNED_SHORT: 2, LONG: 4}.get(kind, 1)
        if len(data) > 4:
            offset = struct.pack(order + "I", values_at + len(values))
            data, values = offset, values + data + bytes(len(data) % 2)
        rows += struct.pack(order + "HHI", tag, kind, count) + data.ljust(4, b"\0")
    return (
        struct.pack(order + "H", len(entries)) + rows + struct.pack(order + "I", following) + values
    )


def exif(main=(), photo=(), thumbnail=b"", order="<", padding=0):
    """An EXIF segment with these entries in its main and photo directories."""

    def first(photo_at=0, thumbnail_at=0):
        link = [(0x8769, LONG, photo_at)] if photo else []
        return directory([*main, *link], 8, order, thumbnail_at)

    photo_at = 8 + len(first())
    rest = directory(photo, photo_at, order) if photo else b""
    at = photo_at + len(rest)
    if thumbnail:
        entries = [(0x103, SHORT, 6), (0x201, LONG, at + 42), (0x202, LONG, len(thumbnail))]
        rest += directory(entries, at, order) + thumbnail
    start = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, 8)
    block = start + first(photo_at, at if thumbnail else 0) + rest + bytes(padding)
    return segment(0xE1, b"Exif\0\0" + block)


def packet(body="", attributes="", padding=0):
    """An XMP packet with one description, in which dc, lr, digiKam, tiff and xmp are declared."""
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"'
        ' xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"'
        ' xmlns:digiKam="http://www.digikam.org/ns/1.0/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/"'
        f" {attributes}>{body}</rdf:Description></rdf:RDF></x:xmpmeta>"
        f'{" " * padding}<?xpacket end="w"?>'
    ).encode()


def bag(tag, *items):
    return f"<{tag}><rdf:Bag>{''.join(f'<rdf:li>{i}</rdf:li>' for i in items)}</rdf:Bag></{tag}>"


def camera_jpeg(
    image=None,
    *,
    orientation=None,
    make=None,
    model=None,
    serial=None,
    software=None,
    taken=None,
    utc_offset=None,
    thumbnail=None,
    exif_padding=0,
    xmp=None,
    signed=False,
    segments=(),
    trailer=b"",
    quality=90,
    progressive=False,
):
    """The bytes of a JPEG that stores `image` (BGR) as it is, whatever the orientation.

    `taken` is a datetime. `thumbnail` is True, "letterbox" or the bytes of a JPEG. `xmp` is a
    packet, and `segments` are further whole segments. With no EXIF argument there is no EXIF.
    """
    image = picture() if image is None else image
    if thumbnail and not isinstance(thumbnail, bytes):
        thumbnail = thumbnail_of(image, letterbox=thumbnail == "letterbox")
    main = [(0x10F, ASCII, make), (0x110, ASCII, model), (0x131, ASCII, software)]
    main = [entry for entry in [*main, (0x112, SHORT, orientation)] if entry[2] is not None]
    photo = [(0xA431, ASCII, serial)] if serial else []
    if taken:
        photo += [(0x9003, ASCII, f"{taken:%Y:%m:%d %H:%M:%S}"), (0x9291, ASCII, f"{taken:%f}")]
    if utc_offset:
        photo += [(0x9011, ASCII, utc_offset)]
    head = []
    if main or photo or thumbnail:
        photo += [(0xA002, LONG, image.shape[1]), (0xA003, LONG, image.shape[0])]
        head.append(exif(main, photo, thumbnail or b"", padding=exif_padding))
    if xmp:
        head.append(segment(0xE1, XMP_ID + xmp))
    if signed:
        head.append(segment(0xEB, b"JP\0\1\0\0\0\1\0\0\0\x26jumb\0\0\0\x1ejumdc2pa" + bytes(18)))
    data = encode(image, quality, progressive)
    return data[:2] + b"".join([*head, *segments]) + data[2:] + trailer


def with_mpf(data, second, kind=0x010001):
    """Append a second picture, listed in an MPF index that follows the leading metadata."""
    at = 2
    while data[at + 1] >= 0xE0:
        at += 2 + int.from_bytes(data[at + 2 : at + 4])

    def index(size):
        rows = struct.pack("<IIII", 0x20030000, size, 0, 0)
        rows += struct.pack("<IIII", kind, len(second), max(size - at - 8, 0), 0)
        entries = [(0xB000, UNDEFINED, b"0100"), (0xB001, LONG, 2), (0xB002, UNDEFINED, rows)]
        return segment(0xE2, b"MPF\0II*\0\x08\0\0\0" + directory(entries, 8))

    return data[:at] + index(len(data) + len(index(0))) + data[at:] + second


def apply(data, splices):
    return b"".join(spliced(io.BytesIO(data), splices))
