"""What a JPEG's header says."""

import hashlib
import os
import struct
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO

from dcmd.base.errors import RefusedError
from dcmd.formats.interface import Facts
from dcmd.formats.jpeg.mpf import ListedPicture, is_mpf, parse_mpf
from dcmd.formats.jpeg.segments import (
    APP11,
    APP14,
    DHT,
    EXIF_ID,
    FRAMES,
    PHOTOSHOP_ID,
    Segment,
    header_segments,
    read_at,
    read_body,
)
from dcmd.formats.metadata.exif import Exif, parse_exif
from dcmd.formats.metadata.facts import Metadata
from dcmd.formats.metadata.iptc import iptc_record
from dcmd.formats.metadata.xmp import Packet

MAX_FILE_BYTES = 512 << 20
MAX_PIXELS = 250_000_000
MAX_METADATA_BYTES = 1 << 20

_STANDARD_TABLE_SIZES = (29, 179)  # for DC and AC, in T.81 annex K
_PROGRESSIVE = (0xC2, 0xC6, 0xCA, 0xCE)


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
    metadata: Metadata
    listed_pictures: tuple[ListedPicture, ...]
    metadata_hash: bytes
    """Of the EXIF and XMP, so it changes with every edit."""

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
    def exifs(self) -> tuple[Exif, ...]:
        return self.metadata.exifs

    @property
    def packets(self) -> tuple[Packet, ...]:
        return self.metadata.packets

    @property
    def orientation(self) -> int:
        return self.metadata.orientation or 1

    @cached_property
    def facts(self) -> Facts:
        by_adobe = any(s.marker == APP14 and s.head.startswith(b"Adobe") for s in self.segments)
        signed = any(s.marker == APP11 and b"c2pa" in s.head for s in self.segments)
        edited, recoded = self.progressive or by_adobe, self._is_optimised_by_libjpeg
        return self.metadata.facts(
            self.width, self.height, edited=edited, recoded=recoded, signed=signed
        )

    @property
    def _is_optimised_by_libjpeg(self) -> bool:
        """Whether its Huffman tables are optimised, in a segment each, as jpegtran writes them."""
        last = self.segments[-6:-1] if len(self.frame.ids) > 1 else self.segments[-4:-1]
        return (
            last[0].marker in FRAMES
            and all(segment.marker == DHT for segment in last[1:])
            and any(s.end - s.body not in _STANDARD_TABLE_SIZES for s in last[1:])
        )

    def segment_at(self, offset: int) -> Segment:
        """The segment whose body holds this offset, or ends at it."""
        return next(segment for segment in self.segments if offset <= segment.end)


def read_header(file: BinaryIO) -> Header:
    """Raises RefusedError for what is not a JPEG, has no picture or is past a limit."""
    size = file.seek(0, os.SEEK_END)
    if read_at(file, 0, 2) != b"\xff\xd8":
        raise RefusedError("the file is not a JPEG")
    if size > MAX_FILE_BYTES:
        raise RefusedError(f"the file is larger than {MAX_FILE_BYTES >> 20} MB")
    segments = header_segments(file, size)
    frame = _frame(segments)
    wanted = [s for s in segments if s.is_exif or s.is_xmp or is_mpf(s) or s.is_photoshop]
    if sum(s.end - s.start for s in wanted if not s.is_photoshop) > MAX_METADATA_BYTES:
        raise RefusedError(f"the file has more than {MAX_METADATA_BYTES >> 20} MB of EXIF and XMP")

    exifs, packets, pictures, photoshop = [], [], [], b""
    digest = hashlib.sha256()
    for segment in wanted:
        if is_mpf(segment):
            pictures += parse_mpf(segment, read_body(file, segment))
        elif segment.is_photoshop:
            if len(photoshop) < MAX_METADATA_BYTES:  # IPTC comes before long clipping paths
                photoshop += read_body(file, segment)[len(PHOTOSHOP_ID) :]
        else:
            digest.update(body := read_body(file, segment))
            if segment.is_xmp:
                skip = max(body.find(b"<"), 0)
                packets.append(Packet(body[skip:], segment.body + skip))
            elif name := EXIF_ID.match(body):
                exifs.append(parse_exif(body[name.end() :], segment.body + name.end()))
    # A damaged EXIF block, or the continuation of the one before, is left out.
    metadata = Metadata(tuple(filter(None, exifs)), tuple(packets), iptc_record(photoshop))
    return Header(size, segments, frame, metadata, tuple(pictures), digest.digest()[:16])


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
