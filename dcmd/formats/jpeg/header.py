"""What a JPEG's header says, and whether the picture behind it is all there."""

import hashlib
import os
import re
import struct
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import BinaryIO

from dcmd.base.errors import RefusedError
from dcmd.formats.jpeg.mpf import Picture, is_mpf, parse_mpf
from dcmd.formats.jpeg.segments import (
    APP11,
    APP14,
    FRAMES,
    Segment,
    header_segments,
    picture_end,
    read_at,
    read_body,
)
from dcmd.formats.metadata import exif as tags
from dcmd.formats.metadata import iptc
from dcmd.formats.metadata.exif import Exif, is_exif, parse_exif
from dcmd.formats.metadata.keywords import Path, read_paths, tidy
from dcmd.formats.metadata.xmp import Packet, is_xmp, parse_xmp

MAX_FILE_BYTES = 512 << 20
MAX_PIXELS = 250_000_000
MAX_METADATA_BYTES = 1 << 20

_TAIL = 4096
_QUICK_TO_READ = 16 << 10
_PROGRESSIVE = (0xC2, 0xC6, 0xCA, 0xCE)
_OTHER_FORMATS = {
    rb"\x89PNG": "a PNG image",
    rb"GIF8": "a GIF image",
    rb"RIFF....WEBP": "a WebP image",
    rb"....ftyp(hei|hev|mif1|msf1)": "a HEIC image",
    rb"....ftypavi": "an AVIF image",
    rb"II\*\0|MM\0\*|....ftypcrx": "a TIFF or RAW image",
    rb"....ftyp": "a video",
    rb"\xff\x0a|....JXL ": "a JPEG XL image",
    rb"BM": "a BMP image",
}
_EDITORS = re.compile(
    rb"photoshop|lightroom|camera raw|gimp|picasa|darktable|rawtherapee|digikam|showfoto|shotwell"
    rb"|gwenview|gthumb|f-spot|capture one|capture nx|viewnx|nx studio|dxo|luminar|affinity|on1 "
    rb"|pixelmator|acd ?s|irfanview|xnview|faststone|paint|corel|snapseed|vsco|instagram|picsart"
    rb"|magick|windows (photo|live)|quicktime|iphoto|aperture|^photos |preview|photo professional"
    rb"|photopro|photo desk|silkypix|viewer|camedia master|olympus master|editor|hugin|ptgui"
    rb"|photoscape|photofiltre|zoner|krita|topaz|^google$",
    re.IGNORECASE,
)
_CREATOR_TOOL = re.compile(rb"""CreatorTool(?:=["']|>)([^<"']{1,200})""")
_EDIT_RECORDS = (b"MM:History", b"MM:DerivedFrom", b"crs:HasSettings", b"darktable:history")
_VIDEO_LENGTH = re.compile(rb"""(?:MicroVideoOffset|Item:Length)(?:=["']|>)(\d{1,10})""")


@dataclass(frozen=True)
class Frame:
    """How the picture is coded."""

    marker: int
    bits: int
    height: int
    width: int
    ids: bytes
    sampling: tuple[tuple[int, int], ...]
    """Blocks across and down in one coding unit, for each component."""
    quantisers: bytes

    @property
    def unit(self) -> tuple[int, int]:
        """The width and height of a coding unit, in pixels."""
        return 8 * max(h for h, _ in self.sampling), 8 * max(v for _, v in self.sampling)

    @property
    def units(self) -> tuple[int, int]:
        return -(-self.width // self.unit[0]), -(-self.height // self.unit[1])

    @property
    def coefficient_bytes(self) -> int:
        """The memory that libjpeg takes when it must hold the whole picture."""
        return self.units[0] * self.units[1] * sum(h * v for h, v in self.sampling) * 128


@dataclass(frozen=True)
class Header:
    size: int
    segments: tuple[Segment, ...]
    frame: Frame
    exifs: tuple[Exif, ...]
    packets: tuple[Packet, ...]
    pictures: tuple[Picture, ...]
    photoshop: bytes
    digest: bytes
    """A hash of the EXIF and XMP, which changes with every edit."""

    @property
    def scan_start(self) -> int:
        return self.segments[-1].start

    @property
    def width(self) -> int:
        return self.frame.width

    @property
    def height(self) -> int:
        return self.frame.height

    @property
    def progressive(self) -> bool:
        return self.frame.marker in _PROGRESSIVE

    @property
    def orientation(self) -> int:
        return self._orientation or 1

    @property
    def has_orientation(self) -> bool:
        return bool(self._orientation)

    @cached_property
    def _orientation(self) -> int:
        values = (exif.tiff.number(exif.main, tags.ORIENTATION) for exif in self.exifs)
        return next((value for value in values if 1 <= value <= 8), 0)

    @property
    def make(self) -> str:
        return self._text(tags.MAKE)

    @property
    def model(self) -> str:
        return self._text(tags.MODEL)

    @property
    def serial(self) -> str:
        return self._text(tags.SERIAL)

    def _text(self, tag: int) -> str:
        texts = (exif.tiff.text(exif.main + exif.photo, tag) for exif in self.exifs)
        return next(filter(None, texts), "")

    @property
    def taken(self) -> datetime | None:
        return next(filter(None, (exif.taken for exif in self.exifs)), None)

    @cached_property
    def edited(self) -> bool:
        """Whether software other than the camera's seems to have saved the picture."""
        programs = [self._text(tag).encode() for tag in (tags.SOFTWARE, tags.PROCESSING_SOFTWARE)]
        programs += [name for p in self.packets for name in _CREATOR_TOOL.findall(p.data)]
        stated = [
            tuple(exif.tiff.number(exif.photo, t) for t in (tags.PIXEL_WIDTH, tags.PIXEL_HEIGHT))
            for exif in self.exifs
        ]
        return (
            self.progressive
            or any(s.marker == APP14 and s.head.startswith(b"Adobe") for s in self.segments)
            or any(map(_EDITORS.search, programs))
            or any(record in packet.data for packet in self.packets for record in _EDIT_RECORDS)
            or any(all(shape) and shape != (self.width, self.height) for shape in stated)
        )

    @property
    def signed(self) -> bool:
        """Whether it has a C2PA manifest, or links to one kept elsewhere."""
        embedded = any(s.marker == APP11 and b"c2pa" in s.head for s in self.segments)
        return embedded or any(b"dcterms:provenance" in packet.data for packet in self.packets)

    @cached_property
    def keyword_paths(self) -> tuple[Path, ...]:
        """Keywords from XMP, IPTC and Windows, each after its parents."""
        paths = []
        for packet in self.packets:
            with suppress(RefusedError):
                paths += read_paths(packet)
        flat = [*iptc.iptc_keywords(self.photoshop)]
        flat += [keyword for exif in self.exifs for keyword in exif.windows_keywords]
        return tuple(dict.fromkeys(paths + [(k,) for k in map(tidy, flat) if k]))

    @property
    def keywords(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path[-1] for path in self.keyword_paths))


def read_header(file: BinaryIO) -> Header:
    """Raises RefusedError for what is not a JPEG, has no picture or is past a limit."""
    size = file.seek(0, os.SEEK_END)
    _check_format(read_at(file, 0, 16))
    if size > MAX_FILE_BYTES:
        raise RefusedError(f"the file is larger than {MAX_FILE_BYTES >> 20} MB")
    segments = header_segments(file, size)
    frame = _frame(segments)
    wanted = [s for s in segments if is_exif(s) or is_xmp(s) or is_mpf(s) or iptc.is_photoshop(s)]
    if sum(s.end - s.start for s in wanted if not iptc.is_photoshop(s)) > MAX_METADATA_BYTES:
        raise RefusedError(f"the file has more than {MAX_METADATA_BYTES >> 20} MB of EXIF and XMP")

    exifs, packets, pictures, photoshop = [], [], [], b""
    digest = hashlib.sha256()
    for segment in wanted:
        if is_mpf(segment):
            pictures += parse_mpf(segment, read_body(file, segment))
        elif iptc.is_photoshop(segment):
            if len(photoshop) < MAX_METADATA_BYTES:  # IPTC comes before long clipping paths
                photoshop += read_body(file, segment)[len(iptc.IDENTIFIER) :]
        else:
            digest.update(body := read_body(file, segment))
            if is_xmp(segment):
                packets.append(parse_xmp(segment, body))
            elif exif := parse_exif(segment, body):
                exifs.append(exif)
    found = tuple(exifs), tuple(packets), tuple(pictures)
    return Header(size, segments, frame, *found, photoshop, digest.digest()[:16])


def check_complete(file: BinaryIO, header: Header) -> None:
    """Raise RefusedError if the main picture is cut short. Reads it only as a last resort."""
    # Starting at the scan keeps a thumbnail's end marker out of the tail.
    tail = read_at(file, max(header.segments[-1].end, header.size - _TAIL), _TAIL)
    if tail.rstrip(b"\0\xff").endswith((b"\xff\xd9", b"SEFT")):  # SEFT ends Samsung's trailer
        return
    # A trailer that starts where the header says shows that all before it arrived.
    trailers = [(picture.start, b"\xff\xd8\xff") for picture in header.pictures[1:3]]
    for packet in header.packets[:1]:
        lengths = _VIDEO_LENGTH.findall(packet.data)[-1:]
        trailers += [(header.size - int(length) + 4, b"ftyp") for length in lengths]
    far = header.scan_start + _QUICK_TO_READ
    if not any(at > far and read_at(file, at, len(start)) == start for at, start in trailers):
        picture_end(file, header.scan_start, header.size)


def _check_format(start: bytes) -> None:
    if not start:
        raise RefusedError("the file is empty")
    if not start.startswith(b"\xff\xd8"):
        names = (name for magic, name in _OTHER_FORMATS.items() if re.match(magic, start, re.S))
        name = next(names, None)
        raise RefusedError(f"the file is {name}, not a JPEG" if name else "the file is not a JPEG")


def _frame(segments: tuple[Segment, ...]) -> Frame:
    marker, _, _, head = next((s for s in segments if s.marker in FRAMES), Segment(0, 0, 0, b""))
    sampling = tuple(divmod(factors, 16) for factors in head[7::3])
    is_whole = sampling and len(head) == 6 + 3 * head[5]
    if not is_whole or not all(1 <= factor <= 4 for pair in sampling for factor in pair):
        raise RefusedError("the file is damaged: it has no valid frame header")
    bits, height, width = struct.unpack_from(">BHH", head)
    frame = Frame(marker, bits, height, width, head[6::3], sampling, head[8::3])
    if not frame.width or not frame.height:
        raise RefusedError("the picture has a width or height of zero")
    if frame.width * frame.height > MAX_PIXELS:
        raise RefusedError(f"the picture has more than {MAX_PIXELS // 10**6} megapixels")
    return frame
