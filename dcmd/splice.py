"""An edit as a list of byte replacements, which can be streamed, stored and reversed."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

from dcmd.errors import DcmdError

_CHUNK = 1 << 18


class Splice(NamedTuple):
    """Replace `old`, found at `offset` of the file before the edit, with `new`.

    The splices of one edit are sorted by offset and do not overlap.
    """

    offset: int
    old: bytes
    new: bytes


class FileChangedError(DcmdError):
    def __init__(self) -> None:
        super().__init__("another program changed the file while dcmd was working on it")


def inverse(splices: Sequence[Splice]) -> list[Splice]:
    undo, growth = [], 0
    for offset, old, new in splices:
        undo.append(Splice(offset + growth, new, old))
        growth += len(new) - len(old)
    return undo


def spliced(file: BinaryIO, splices: Sequence[Splice]) -> Iterator[bytes]:
    """Yield the edited file piece by piece."""
    file.seek(0)
    for offset, old, new in splices:
        while (gap := offset - file.tell()) > 0 and (chunk := file.read(min(gap, _CHUNK))):
            yield chunk
        if file.tell() != offset or file.read(len(old)) != old:
            raise FileChangedError
        yield new
    while chunk := file.read(_CHUNK):
        yield chunk
