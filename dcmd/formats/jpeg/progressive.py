"""Decode a progressive JPEG at 1/8 scale in little memory.

libjpeg holds all 64 coefficients of every block even at that scale, 3 to 6 bytes a pixel. Only the
first, the block's mean, is needed, and a progressive file codes those in scans of their own.
"""

import re
from array import array
from collections.abc import Iterator
from itertools import cycle, islice, pairwise
from typing import BinaryIO, cast

import cv2
import numpy as np

from dcmd.base.errors import RefusedError
from dcmd.base.images import Image
from dcmd.formats.jpeg.header import Frame, Header
from dcmd.formats.jpeg.segments import APP14, DHT, DQT, DRI, SOS, read_at, read_body, walk

_HUFFMAN_PROGRESSIVE = 0xC2
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_DAMAGED = "the picture cannot be decoded: it is damaged"

Codes = list[tuple[int, int]]
"""For each 16 bits that may come next: the code's length, and the length of the value after it."""


def has_block_means(header: Header) -> bool:
    """Whether it is the usual kind of progressive file: 8 bits, Huffman-coded, grey or YCbCr."""
    frame = header.frame
    is_rgb = frame.ids == b"RGB" or any(
        s.marker == APP14 and s.head[11:12] == b"\0" for s in header.segments
    )
    is_usual = len(frame.ids) == 1 or (len(frame.ids) == 3 and not is_rgb)
    return frame.marker == _HUFFMAN_PROGRESSIVE and frame.bits == 8 and is_usual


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
            tables = [_lookup(codes[selector >> 4]) for selector in head[2:-3:2]]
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


def _lookup(table: bytes) -> Codes:
    lengths = [length for length, count in enumerate(table[:16], 1) for _ in range(count)]
    codes: Codes = []
    for length, size in zip(lengths, table[16:], strict=True):
        if size > 15 or len(codes) >= 1 << 16:
            raise RefusedError(_DAMAGED)
        codes += [(length, size)] * (1 << 16 - length)
    return codes


def _decode(
    frame: Frame, members: list[int], tables: list[Codes], scan: bytes, interval: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each component of one scan, as a grid of quantised means."""
    across, down = frame.units
    shapes = [frame.sampling[member] for member in members]
    if len(members) == 1:  # coded block by block, with no padding to whole units
        across = -(-frame.width * shapes[0][0] // frame.unit[0])
        down = -(-frame.height * shapes[0][1] // frame.unit[1])
        shapes = [(1, 1)]
    unit = [(i, tables[i]) for i, (h, v) in enumerate(shapes) for _ in range(h * v)]
    total = across * down * len(unit)
    values = array("h")
    for piece in _RESTART.split(scan):
        count = min(interval * len(unit) or total, total - len(values))
        _decode_run(piece.replace(b"\xff\0", b"\xff"), unit, count, values)
    grid, first = np.frombuffer(values, np.int16).reshape(down, across, len(unit)), 0
    for member, (h, v) in zip(members, shapes, strict=True):
        blocks = grid[:, :, first : first + h * v].reshape(down, across, v, h)
        yield member, blocks.swapaxes(1, 2).reshape(down * v, across * h)
        first += h * v


def _decode_run(data: bytes, unit: list[tuple[int, Codes]], count: int, out: "array[int]") -> None:
    """Each value is coded as its difference from the component's last (T.81, F.2.2.1)."""
    words = np.frombuffer(data + bytes(12 - len(data) % 4), ">u4").astype(np.uint32).data
    last, bits, held, at = [0] * len(unit), 0, 0, 0
    for component, codes in islice(cycle(unit), count):
        if held < 32:
            bits = (bits & (1 << held) - 1) << 32 | words[at]
            held, at = held + 32, at + 1
        length, size = codes[bits >> held - 16 & 0xFFFF]
        held -= length + size
        if size:
            mask = (1 << size) - 1
            value = bits >> held & mask
            last[component] += value if value >> size - 1 else value - mask
        out.append(last[component])


def _plane(frame: Frame, member: int, means: np.ndarray) -> Image:
    h, v = frame.sampling[member]
    plane = np.clip(means + np.float32(128.5), 0, 255).astype(np.uint8)
    plane = cv2.resize(plane, None, fx=frame.unit[0] / 8 / h, fy=frame.unit[1] / 8 / v)
    return cast(Image, plane[: -(-frame.height // 8), : -(-frame.width // 8)])
