"""Small files, each with one of the oddities that cameras and editors produce."""

import struct

from tests.formats.jpeg.make import (
    ASCII,
    LONG,
    SHORT,
    UNDEFINED,
    XMP_ID,
    bag,
    camera_jpeg,
    directory,
    encode,
    exif,
    packet,
    picture,
    segment,
    with_mpf,
)

IMAGE = picture(64, 48)
PREVIEW = encode(picture(32, 24, seed=1))
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
DC = "http://purl.org/dc/elements/1.1/"
UPRIGHT = (0x112, SHORT, 1)


def jpeg(*segments, **more):
    return camera_jpeg(IMAGE, segments=segments, **more)


def with_xmp(xml):
    return jpeg(orientation=1, xmp=xml.encode() if isinstance(xml, str) else xml)


def iptc(*keywords):
    record = b"".join(b"\x1c\x02\x19" + struct.pack(">H", len(k)) + k for k in keywords)
    resource = b"8BIM\4\4\0\0" + struct.pack(">I", len(record)) + record + bytes(len(record) % 2)
    return segment(0xED, b"Photoshop 3.0\0" + resource)


def extension(xml):
    place = struct.pack(">II", len(xml), 0)
    return segment(0xE1, b"http://ns.adobe.com/xmp/extension/\0" + b"0" * 32 + place + xml)


def with_maker_preview(make, note, lead=b"", main=()):
    """`note(at, offset)` is a maker note for position `at`, given the preview's TIFF offset."""

    def build(at, offset):
        entries = [(0x10F, ASCII, make), (0x110, ASCII, "DSLR"), *main]
        return jpeg(exif(entries, [(0x927C, UNDEFINED, note(at, offset))]))

    draft = build(0, 0)
    return build(draft.index(note(0, 0), 12) - 12, len(draft) - 12) + lead + PREVIEW


def _pair(tag, length_tag, offset):
    return [(tag, LONG, max(offset, 0)), (length_tag, LONG, len(PREVIEW))]


def _olympus(at, offset):
    settings = directory([(0x100, LONG, 1), *_pair(0x101, 0x102, offset - at)], 30)
    return b"OLYMPUS\0II\3\0" + directory([(0x2020, 13, 30)], 12) + settings


def _nikon(at, offset):
    preview = directory(_pair(0x201, 0x202, offset - at - 10), 26)
    return b"Nikon\0\2\x10\0\0II*\0\x08\0\0\0" + directory([(0x11, LONG, 26)], 8) + preview


def _sony(_, offset):
    return b"SONY DSC \0\0\0" + struct.pack("<HHHIII", 1, 0x2001, 7, len(PREVIEW) + 32, offset, 0)


def _pentax(at, offset):
    return b"AOC\0II" + directory(_pair(0x04, 0x03, offset), at + 6)


def _minolta(at, offset):
    return directory(_pair(0x88, 0x89, offset + 12), at)  # from the start of the file


def _samsung(_, offset):
    return b"STMN010\0" + struct.pack("<II", offset, len(PREVIEW)) + bytes(32)


def _unknown(at, offset):
    return directory([(0x7777, LONG, offset)], at)


def _split_exif():
    block = exif([UPRIGHT, (0x10E, ASCII, "long " * 20)], thumbnail=PREVIEW)[10:]
    block = block.ljust(65527, b"\0") + b"more"
    return jpeg(
        segment(0xE1, b"Exif\0\0" + block[:65527]), segment(0xE1, b"Exif\0\0" + block[65527:])
    )


def _overrunning_thumbnail(*more):
    block = exif([UPRIGHT], thumbnail=PREVIEW + bytes(8))
    return jpeg(segment(0xE1, block[4:-8]), *more)


def _afcp():
    data = jpeg(orientation=1)
    return data + b"AXS!\0\1\0\0\0\0\0\0" + b"AXS!" + struct.pack(">II", len(data), 0)


def _description(inside, attributes=f'xmlns:dc="{DC}"'):
    description = f"<rdf:Description {attributes}>{inside}</rdf:Description>"
    return f'<rdf:RDF xmlns:rdf="{RDF}">{description}</rdf:RDF>'


MAKER_PREVIEWS = {
    "olympus": with_maker_preview("OLYMPUS IMAGING CORP.", _olympus),
    "nikon": with_maker_preview("NIKON", _nikon),
    "sony": with_maker_preview("SONY", _sony, lead=bytes(32)),
    "pentax": with_maker_preview("PENTAX", _pentax),
    "minolta": with_maker_preview("Minolta Co., Ltd.", _minolta),
    "samsung": with_maker_preview("Samsung Techwin", _samsung),
}

# These take both a turn and a keyword.
EDITABLE = MAKER_PREVIEWS | {
    "bare": jpeg(),
    "jfif": jpeg(segment(0xE0, b"JFIF\0\1\1\0\0\1\0\1\0\0")),
    "no orientation": jpeg(make="Canon", thumbnail=PREVIEW),
    "no orientation, big-endian": jpeg(exif([(0x10F, ASCII, "Nikon")], order=">")),
    "no orientation, padded": jpeg(make="Canon", thumbnail=PREVIEW, exif_padding=2000),
    "empty directory": jpeg(exif()),
    "orientation 0": jpeg(orientation=0),
    "long orientation": jpeg(exif([(0x112, LONG, 6)], order=">")),
    "two orientations": jpeg(exif([(0x112, SHORT, 3), (0x112, SHORT, 8)])),
    "two exif segments": jpeg(exif([(0x112, SHORT, 3)]), exif([(0x112, SHORT, 8)])),
    "orientation in the second exif": jpeg(exif([(0x10F, ASCII, "A")]), exif([(0x112, SHORT, 8)])),
    "split exif": _split_exif(),
    "overrunning thumbnail": _overrunning_thumbnail(),
    "stray bytes": jpeg(exif([UPRIGHT]), b"junk\0\xff\0\xff\xff"),
    "mpf": with_mpf(jpeg(make="Canon"), PREVIEW),
    "xmp after mpf": with_mpf(jpeg(b"\xff\xdd\0\4\0\0", segment(0xE1, XMP_ID + packet())), PREVIEW),
    "iptc": jpeg(iptc(b"caf\xe9", "naïve".encode())),
    "windows keywords": jpeg(exif([(0x9C9E, 1, "a;b\0".encode("utf-16-le"))])),
    "padded xmp": with_xmp(packet(bag("dc:subject", "a"), 'tiff:Orientation="1"', padding=999)),
    "xmp orientation element": with_xmp(packet("<tiff:Orientation>Normal</tiff:Orientation>")),
    "all lists": with_xmp(
        packet(
            bag("dc:subject", "b")
            + bag("lr:hierarchicalSubject", "a|b")
            + bag("digiKam:TagsList", "a/b")
        )
    ),
    "attribute keyword": with_xmp(packet(attributes="dc:subject='a &amp; b > c'")),
    "bare keyword": with_xmp(packet("<dc:subject>a</dc:subject>")),
    "self-closed property": with_xmp(packet("<dc:subject/>")),
    "self-closed list": with_xmp(packet("<dc:subject><rdf:Bag /></dc:subject>")),
    "empty list": with_xmp(packet("<dc:subject>\n <rdf:Bag>\n </rdf:Bag>\n</dc:subject>")),
    "self-closed description": with_xmp(
        f'<rdf:RDF xmlns:rdf="{RDF}"><rdf:Description xmlns:dc="{DC}" dc:format="a"/></rdf:RDF>'
    ),
    "no description": with_xmp(
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}"/></x:xmpmeta>'
    ),
    "odd prefix": with_xmp(_description(bag("p1:subject", "a"), f'xmlns:p1="{DC}"')),
    "undeclared prefix": with_xmp(_description(bag("dc:subject", "a"), "")),
    "latin-1": with_xmp(packet(bag("dc:subject", "caf?")).replace(b"f?<", b"f\xe9<")),
    "nul in xmp": with_xmp(packet("<dc:format>a\0</dc:format>") + b"\0\0\xff"),
    "commented list": with_xmp(packet(f"<!-- {bag('dc:subject', 'a')} -->")),
    "two packets": jpeg(
        segment(0xE1, XMP_ID + packet(attributes='tiff:Orientation="1"')),
        segment(0xE1, XMP_ID + packet(bag("dc:subject", "a"), 'tiff:Orientation="1"')),
    ),
}

# These take a turn, but no keyword; each with a word of the reason.
UNTAGGABLE = {
    "AFCP": _afcp(),
    "sound": jpeg(orientation=1, trailer=b"SEFT\0\0\0\0QDIOBS"),
    "would move": with_maker_preview("Acme", _unknown, main=[UPRIGHT]),
    "full": with_xmp(packet(f"<dc:format>{'a' * 64_960}</dc:format>")),
    "document type": with_xmp(b'<!DOCTYPE a [<!ENTITY b "c">]>' + packet("&b;")),
    "damaged": with_xmp(packet("<dc:format>")),
    "nested": with_xmp(packet("<dc:a>" * 70 + "</dc:a>" * 70)),
    "preview lies": _overrunning_thumbnail(segment(0xE1, XMP_ID + packet(padding=999))),
    "extended": jpeg(extension(packet(bag("dc:subject", "a"))), orientation=1, xmp=packet()),
    "not a list": with_xmp(packet(bag("dc:subject", "a").replace("Bag", "Alt"))),
}
