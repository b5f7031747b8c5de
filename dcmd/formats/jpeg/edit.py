"""Plan a change of orientation and keywords as the few splices that make it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from dcmd.base.errors import RefusedError
from dcmd.base.splice import Splice
from dcmd.formats.jpeg.header import Header
from dcmd.formats.jpeg.pointers import find_pointers, growth, relocated
from dcmd.formats.jpeg.segments import APP0, APP1, MAX_BODY, Segment, pack_segment
from dcmd.formats.metadata import xmp
from dcmd.formats.metadata.exif import ORIENTATION, Exif, is_exif
from dcmd.formats.metadata.keywords import FLAT, LIGHTROOM, change_keywords, has_keyword, tidy
from dcmd.formats.metadata.tiff import EMPTY_DIRECTORY, ENTRY_SIZE, SHORT, Tiff, find
from dcmd.formats.metadata.xmp import Packet

_PADDING = 200  # enough for a later change of category to leave the size alone
_BLANK_XMP = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'
    f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{xmp.RDF}">'
    f'<rdf:Description rdf:about="" xmlns:dc="{FLAT.name[0]}" xmlns:lr="{LIGHTROOM.name[0]}">'
    f'</rdf:Description></rdf:RDF></x:xmpmeta>{" " * _PADDING}\n<?xpacket end="w"?>'
).encode()


@dataclass(frozen=True)
class Edit:
    splices: list[Splice]
    """If none changes the size, the file is valid after each one, applied from last to first."""
    tagged: bool = False
    """The edited file has the keyword."""
    added: bool = False
    """It did not have it before."""
    note: str | None = None
    """Why the keywords were left as they were."""


def plan_edit(
    file: BinaryIO,
    header: Header,
    *,
    orientation: int | None = None,
    add: str | None = None,
    remove: str | None = None,
) -> Edit:
    """Raises RefusedError if the file is signed or the orientation cannot be set safely."""
    check_unsigned(header)
    if orientation == header.orientation:
        orientation = None
    add = tidy(add or "") or None
    remove = tidy(remove or "") or None
    if remove == add:
        remove = None
    had = bool(add and has_keyword(header.keyword_paths, add))
    try:
        splices = _plan(file, header, orientation, add, remove)
    except RefusedError as error:
        splices = _plan(file, header, orientation, None, None)
        return Edit(splices, tagged=had, note=str(error))
    return Edit(splices, tagged=bool(add), added=bool(add) and not had)


def trimmed(splice: Splice) -> Splice:
    """The same change, without the bytes at either end that stay as they are."""
    offset, old, new = splice
    before, after = np.frombuffer(old, np.uint8), np.frombuffer(new, np.uint8)
    head = _common_prefix(before, after)
    tail = _common_prefix(before[head:][::-1], after[head:][::-1])
    return Splice(offset + head, old[head : len(old) - tail], new[head : len(new) - tail])


def _common_prefix(a: NDArray[np.uint8], b: NDArray[np.uint8]) -> int:
    size = min(len(a), len(b))
    differs = a[:size] != b[:size]
    return int(differs.argmax()) if differs.any() else size


def check_unsigned(header: Header) -> None:
    if header.signed:
        raise RefusedError("it is signed (C2PA), and any edit would break the signature")


def in_order(splices: Iterable[Splice]) -> list[Splice]:
    """Insertions at one offset keep their order, and come before a replacement there."""
    ordered = sorted(splices, key=lambda splice: (splice.offset, len(splice.old)))
    if any(a.offset + len(a.old) > b.offset for a, b in pairwise(ordered)):
        raise RefusedError("its metadata is damaged: parts of it overlap")
    return ordered


def set_orientation(header: Header, orientation: int) -> list[Splice]:
    """Change the EXIF entries that exist, also a thumbnail's that was in step with the photo's."""
    splices = []
    for exif in header.exifs:
        in_step = exif.tiff.number(exif.thumbnail, ORIENTATION) == header.orientation
        entries = {*exif.main, *exif.photo, *(exif.thumbnail if in_step else ())}
        splices += [
            exif.tiff.set_number(entry, SHORT, orientation)
            for entry in sorted(entries)
            if entry.tag == ORIENTATION
        ]
    return splices


def fitted(packet: Packet, splices: list[Splice]) -> list[Splice]:
    """Make changes to a packet fit its segment, from its padding if there is enough."""
    splices = in_order(splices)
    simple = list(takewhile(lambda s: len(s.old) == len(s.new) == 1, splices))
    if not (moving := splices[len(simple) :]):
        return simple
    end, extra = packet.root.end, growth(moving)
    padding = len(packet.data) - end - len(packet.data[end:].lstrip())
    if extra <= padding:
        # One splice, because the XML would be broken between any two parts of it.
        moving.append(packet.replace(end, end + max(extra, 0), " " * -extra))
        return [*simple, Splice(packet.start, packet.data, _applied(packet, moving))]
    room = MAX_BODY - (packet.segment.end - packet.segment.body)
    if extra - padding > room:
        raise RefusedError("its XMP segment is full")
    more = min(_PADDING - padding, room - extra)
    splices.append(packet.replace(end, end + max(-more, 0), " " * more))
    return [resized(packet.segment, growth(splices)), *splices]


def resized(segment: Segment, extra: int) -> Splice:
    length = segment.end - segment.start - 2
    return Splice(segment.start + 2, length.to_bytes(2), (length + extra).to_bytes(2))


def _plan(
    file: BinaryIO, header: Header, orientation: int | None, add: str | None, remove: str | None
) -> list[Splice]:
    splices = _turn(header, orientation) if orientation else []
    for packet in header.packets:
        changes = packet.set_number((xmp.TIFF, "Orientation"), orientation) if orientation else []
        if add or remove:
            first = packet is header.packets[0]
            changes += change_keywords(packet, header.keyword_paths, add, remove, create=first)
        changes = [trimmed(s) for s in fitted(packet, changes) if s.old != s.new]
        if changes and _is_claimed(file, header, packet.segment):
            raise RefusedError("its EXIF says that a preview lies where its XMP is")
        splices += changes
    if add and not header.packets:
        splices += _new_xmp(file, header, add, splices)
    if add and splices:
        _check_extension(file, header, rb":(subject|hierarchicalSubject)>", "keywords")
    if orientation:
        _check_extension(file, header, rb"tiff:Orientation", "an orientation")
    return in_order(trimmed(s) for s in relocated(file, header, splices) if s.old != s.new)


def _turn(header: Header, orientation: int) -> list[Splice]:
    splices = set_orientation(header, orientation)
    if header.exifs:
        first = header.exifs[0]
        if not find(first.main, ORIENTATION):
            splices += _add_orientation(header, first, orientation)
        return splices
    if any(map(is_exif, header.segments)):
        raise RefusedError("its EXIF is damaged, so the orientation cannot be set")
    entry = Tiff(b"", 0, "big").pack_entry(ORIENTATION, SHORT, orientation)
    block = b"Exif\0\0MM\0*\0\0\0\x08\0\x01" + entry + bytes(4)
    return [Splice(_after_jfif(header), b"", pack_segment(APP1, block))]


def _add_orientation(header: Header, exif: Exif, orientation: int) -> list[Splice]:
    """Write a longer copy of the main directory at the block's end, so that nothing else moves."""
    tiff, at = exif.tiff, exif.tiff.integer(4, 4)
    end = at + 2 + tiff.integer(at, 2) * ENTRY_SIZE
    if at < 8 or end != at + 2 + len(exif.main) * ENTRY_SIZE or end > len(tiff.data):
        raise RefusedError("its EXIF is damaged, so the orientation cannot be set")
    split = next((entry.at for entry in exif.main if entry.tag > ORIENTATION), end)
    directory = (
        (len(exif.main) + 1).to_bytes(2, tiff.order)
        + tiff.data[at + 2 : split]
        + tiff.pack_entry(ORIENTATION, SHORT, orientation)
        + tiff.data[split : end + 4].ljust(end + 4 - split, b"\0")
    )
    if len(directory) <= len(spare := _spare(header)):
        link = tiff.overwrite(4, spare.start.to_bytes(4, tiff.order))
        return [link, tiff.overwrite(spare.start, directory)]
    start = len(tiff.data)
    for dangling in sorted(
        exif.links
    ):  # a link left by a stripped thumbnail must not find the copy
        if start - EMPTY_DIRECTORY < dangling <= start + len(directory):
            start = dangling + EMPTY_DIRECTORY
    gap = bytes(start + start % 2 - len(tiff.data))
    is_continued = sum(map(is_exif, header.segments)) > len(header.exifs)
    if is_continued or exif.segment.end - exif.segment.body + len(gap + directory) > MAX_BODY:
        raise RefusedError("its EXIF segment is too full to take an orientation")
    return [
        resized(exif.segment, len(gap + directory)),
        tiff.overwrite(4, len(tiff.data + gap).to_bytes(4, tiff.order)),
        Splice(exif.segment.end, b"", gap + directory),
    ]


def _new_xmp(file: BinaryIO, header: Header, add: str, planned: list[Splice]) -> list[Splice]:
    blank = Packet(Segment(APP1, 0, len(_BLANK_XMP), b""), _BLANK_XMP)
    changes = change_keywords(blank, header.keyword_paths, add, None, create=True)
    body = xmp.IDENTIFIER + _applied(blank, changes)
    if len(body) > MAX_BODY:
        raise RefusedError("its keywords would not fit in an XMP segment")
    segment = pack_segment(APP1, body)
    spans = _preview_spans(file, header)

    if len(segment) <= len(_spare(header)):
        exif = header.exifs[0]
        start, end = exif.segment.end - len(segment), exif.segment.end
        taken = [*spans, *(range(s.offset, s.offset + len(s.new)) for s in planned)]
        if not growth(planned) and not any(s.start < end and start < s.stop for s in taken):
            # The segment is written into the padding, and exists once EXIF gives that up.
            carved = exif.tiff.overwrite(start - exif.tiff.start, segment)
            return [resized(exif.segment, -len(segment)), carved]

    first = max((s.end for s in header.segments if is_exif(s)), default=_after_jfif(header))
    places = [first, *(s.end for s in header.segments[:-1] if s.end > first)]
    clear = (at for at in places if not any(span.start < at < span.stop for span in spans))
    return [Splice(next(clear, first), b"", segment)]


def _preview_spans(file: BinaryIO, header: Header) -> list[range]:
    return [range(p.target, p.target + p.length) for p in find_pointers(file, header) if p.length]


def _is_claimed(file: BinaryIO, header: Header, segment: Segment) -> bool:
    spans = _preview_spans(file, header)
    return any(s.start < segment.end and segment.start < s.stop <= header.size for s in spans)


def _spare(header: Header) -> range:
    is_single = header.exifs and sum(map(is_exif, header.segments)) == 1
    return header.exifs[0].spare if is_single else range(0)


def _after_jfif(header: Header) -> int:
    return max((s.end for s in takewhile(lambda s: s.marker == APP0, header.segments)), default=2)


def _check_extension(file: BinaryIO, header: Header, pattern: bytes, what: str) -> None:
    """The main packet must not contradict its extension, which a checksum seals."""
    if any(re.search(pattern, text) for text in xmp.read_extension(file, header.segments)):
        raise RefusedError(f"it keeps {what} in extended XMP, which dcmd does not rewrite")


def _applied(packet: Packet, splices: Sequence[Splice]) -> bytes:
    data = bytearray(packet.data)
    for offset, old, new in reversed(splices):
        data[offset - packet.start : offset - packet.start + len(old)] = new
    return bytes(data)
