"""Tools for putting an edit's splices together."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from dcmd.base.errors import RefusedError
from dcmd.base.splice import Splice


def growth(splices: Iterable[Splice]) -> int:
    return sum(len(splice.new) - len(splice.old) for splice in splices)


def in_order(splices: Iterable[Splice]) -> list[Splice]:
    """Insertions at one offset keep their order, and come before a replacement there."""
    ordered = sorted(splices, key=lambda splice: (splice.offset, len(splice.old)))
    if any(a.offset + len(a.old) > b.offset for a, b in pairwise(ordered)):
        raise RefusedError("its metadata is damaged: parts of it overlap")
    return ordered


def minimal(splices: Iterable[Splice]) -> list[Splice]:
    """The same edit in order, without any bytes that it would write back unchanged."""
    return in_order(trimmed(splice) for splice in splices if splice.old != splice.new)


def applied(data: bytes, splices: Iterable[Splice], start: int = 0) -> bytes:
    """Edit `data`, which lies at the file offset `start`."""
    pieces, at = [], 0
    for offset, old, new in in_order(splices):
        pieces += [data[at : offset - start], new]
        at = offset - start + len(old)
    return b"".join([*pieces, data[at:]])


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
