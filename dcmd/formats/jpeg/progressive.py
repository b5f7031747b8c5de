"""Decode a progressive JPEG at 1/8 scale quickly and in little memory.

libjpeg holds all 64 coefficients of every block even at that scale, 3 to 6 bytes a pixel. Only the
first, the block's mean, is needed, and a progressive file codes those in scans of their own.
"""

import re
from array import array
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO, NamedTuple, cast

import cv2
import numpy as np

from dcmd.base.errors import RefusedError
from dcmd.base.images import Image
from dcmd.formats.jpeg.header import Frame, Header
from dcmd.formats.jpeg.segments import APP14, DHT, DQT, DRI, SOS, read_at, read_body, walk

_HUFFMAN_PROGRESSIVE = 0xC2
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_BATCH = 1 << 13  # small enough for the processor's cache
_DAMAGED = "the picture cannot be decoded: it is damaged"


class _Codes(NamedTuple):
    """A Huffman table, with an entry for each 16 bits that may come next."""

    lengths: np.ndarray
    """Of the code, or 0 if there is none."""
    sizes: np.ndarray
    """Of the value that follows it, in bits."""


def has_block_means(header: Header) -> bool:
    """Whether it is the usual kind of progressive file: 8 bits, Huffman-coded, grey or YCbCr."""
    frame = header.frame
    is_rgb = frame.ids == b"RGB" or any(
        s.marker == APP14 and s.head[11:12] == b"\0" for s in header.segments
    )
    is_usual = len(frame.ids) == 1 or (len(frame.ids) == 3 and not is_rgb)
    return frame.marker == _HUFFMAN_PROGRESSIVE and frame.bits == 8 and is_usual


def block_means_bytes(header: Header) -> int:
    """About the memory that `read_block_means` takes."""
    return header.frame.coefficient_bytes // 6


def read_block_means(file: BinaryIO, header: Header) -> Image:
    try:
        planes = _read_planes(file, header)
    except (LookupError, ValueError, OverflowError) as error:
        raise RefusedError(_DAMAGED) from error
    if len(planes) == 1:
        return cast(Image, cv2.cvtColor(planes[0], cv2.COLOR_GRAY2BGR))
    luma, blue, red = planes
    return cast(Image, cv2.cvtColor(cv2.merge([luma, red, blue]), cv2.COLOR_YCrCb2BGR))


def _read_planes(file: BinaryIO, header: Header) -> list[Image]:
    frame, interval = header.frame, 0
    steps: dict[int, int] = {}
    codes: dict[int, bytes] = {}
    planes: dict[int, Image] = {}
    for segment, following in pairwise(walk(file, 2, header.size)):
        if segment.marker == DQT:
            steps |= _first_steps(read_body(file, segment))
        elif segment.marker == DHT:
            codes |= huffman_tables(read_body(file, segment))
        elif segment.marker == DRI:
            interval = int.from_bytes(segment.head[:2])
        elif segment.marker == SOS and segment.head[-3] == 0 and segment.head[-1] < 16:
            # Later scans that refine the last bit of each mean are not worth reading.
            head, length = segment.head, following.start - segment.end
            members = [frame.ids.index(name) for name in head[1:-3:2]]
            if len({*members, *planes}) < len(members) + len(planes):
                raise RefusedError(_DAMAGED)
            tables = [codes[selector >> 4] for selector in head[2:-3:2]]
            scan = read_at(file, segment.end, min(length, frame.coefficient_bytes // 32))
            for member, means in _decode(frame, members, tables, scan, interval):
                step = steps[frame.quantisers[member]] << head[-1]
                planes[member] = _plane(frame, member, means * np.float32(step / 8))
            if len(planes) == len(frame.ids):
                break
    return [planes[member] for member in range(len(frame.ids))]


def _first_steps(body: bytes) -> Iterator[tuple[int, int]]:
    at = 0
    while at < len(body):
        size = 1 + (body[at] >> 4)
        yield body[at] & 15, int.from_bytes(body[at + 1 : at + 1 + size])
        at += 1 + 64 * size


def huffman_tables(body: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield each table's class and number, and its 16 counts of codes followed by the symbols."""
    at = 0
    while at < len(body):
        end = at + 17 + sum(body[at + 1 : at + 17])
        yield body[at], body[at + 1 : end]
        at = end


def _lookup(table: bytes) -> _Codes:
    lengths = np.repeat(np.arange(1, 17), list(table[:16]))
    shares = 1 << 16 - lengths
    if len(lengths) != len(table[16:]) or max(table[16:]) > 15 or shares.sum() > 1 << 16:
        raise RefusedError(_DAMAGED)
    rows = np.array([lengths, list(table[16:])], np.uint8).repeat(shares, axis=1)
    return _Codes(*np.pad(rows, ((0, 0), (0, (1 << 16) - rows.shape[1]))))


def _decode(
    frame: Frame, members: list[int], tables: list[bytes], scan: bytes, interval: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each component of one scan, as a grid of quantised means."""
    across, down = frame.units
    shapes = [frame.sampling[member] for member in members]
    if len(members) == 1:  # coded block by block, with no padding to whole units
        across = -(-frame.width * shapes[0][0] // frame.unit[0])
        down = -(-frame.height * shapes[0][1] // frame.unit[1])
        shapes = [(1, 1)]
    units = across * down
    interval = min(interval or units, units)
    pieces = [piece.rstrip(b"\xff").replace(b"\xff\0", b"\xff") for piece in _RESTART.split(scan)]
    if len(pieces) != -(-units // interval):
        raise RefusedError(_DAMAGED)
    data = b"".join([*pieces, bytes(8)])
    codes = {table: _lookup(table) for table in tables}
    widths = {table: _widths(data, codes[table]) for table in codes}
    unit = [widths[t] for t, (h, v) in zip(tables, shapes, strict=True) for _ in range(h * v)]
    starts = _block_starts(pieces, unit, units, interval)
    del widths, unit

    first = 0
    for member, table, (h, v) in zip(members, tables, shapes, strict=True):
        # Each mean is coded as its difference from the one before, starting anew in each piece.
        means = np.zeros((len(pieces) * interval, h * v), np.int16)
        for at in range(0, units, _BATCH):
            batch = starts[at : at + _BATCH, first : first + h * v]
            means[at : at + len(batch)] = _differences(data, codes[table], batch)
        means = means.reshape(len(pieces), -1).cumsum(axis=1, dtype=np.int16)
        blocks = means.ravel()[: units * h * v].reshape(down, across, v, h)
        yield member, blocks.swapaxes(1, 2).reshape(down * v, across * h)
        first += h * v


def _widths(data: bytes, codes: _Codes) -> bytearray:
    """For every bit of the data, how many bits a block that started there would take.

    Only a loop can find where blocks do start, and this leaves it one look-up for each.
    """
    by_window, words = codes.lengths + codes.sizes, _words(data, ">u4")
    widths = bytearray(8 * len(words))
    by_byte = np.frombuffer(widths, np.uint8).reshape(-1, 8)
    for at in range(0, len(words), _BATCH):
        batch = words[at : at + _BATCH].astype(np.intp)
        for bit in range(8):
            by_byte[at : at + _BATCH, bit] = by_window.take(batch >> 16 - bit & 0xFFFF)
    return widths


def _block_starts(
    pieces: list[bytes], unit: list[bytearray], units: int, interval: int
) -> np.ndarray:
    """Positions in bits, with a row for each unit. `unit` has the widths for each of its blocks."""
    firsts, at = array("I"), 0
    for number, piece in enumerate(pieces):
        end = at + 8 * len(piece)
        for _ in range(min(interval, units - number * interval)):
            firsts.append(at)
            for widths in unit:
                at += widths[at]
        if not 0 <= end - at < 8:
            raise RefusedError(_DAMAGED)
        at = end
    columns = [np.frombuffer(firsts, np.uint32)]
    for widths in unit[:-1]:
        columns.append(columns[-1] + np.frombuffer(widths, np.uint8)[columns[-1]])
    return np.stack(columns, axis=1)


def _differences(data: bytes, codes: _Codes, starts: np.ndarray) -> np.ndarray:
    """Read the value that follows the code at each position (T.81, F.2.2.1)."""
    bits = _words(data, ">i8")[starts >> 3] >> 32 - (starts & 7) & 0xFFFFFFFF
    windows = (bits >> 16).astype(np.intp, copy=False)
    lengths, sizes = (row.take(windows).astype(np.int64) for row in codes)
    mask = (1 << sizes) - 1
    values = bits >> 32 - lengths - sizes & mask
    return np.asarray(np.where(values > mask >> 1, values, values - mask))


def _words(data: bytes, kind: str) -> np.ndarray:
    """A view of the integer that starts at each byte."""
    return np.ndarray((len(data) - 7,), kind, data, strides=(1,))


def _plane(frame: Frame, member: int, means: np.ndarray) -> Image:
    h, v = frame.sampling[member]
    plane = np.clip(means + np.float32(128.5), 0, 255).astype(np.uint8)
    plane = cv2.resize(plane, None, fx=frame.unit[0] / 8 / h, fy=frame.unit[1] / 8 / v)
    return cast(Image, plane[: -(-frame.height // 8), : -(-frame.width // 8)])
