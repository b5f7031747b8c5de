"""The record of what has been imported. It lies with the copies: see docs/import.md.

Each import writes a part of its own, a line for each copy, and no part is ever written again.
A line that a crash tore or lost only means that a file is looked at anew.
"""

import fcntl
import json
import os
import secrets
import time
from array import array
from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec

from dcmd.base.errors import DcmdError
from dcmd.ingest.medium import Original

FOLDER = ".dcmd-imports"
_VERSION = "v1"
_LONGEST_LINE = 1 << 16
_BUCKETS = 4096
_POSITION_BITS = 36
_BY_SIZE, _BY_TIME, _BY_HEAD, _BY_HOME, _BY_COPY = range(5)


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    """The original's, like the next four."""
    size: int
    mtime_ns: int
    head: int
    """The CRC-32 of the first piece. It spares a second read of a new file, and proves nothing."""
    sha256: str
    copy: str
    """From the top of the destination."""
    home: str
    """The folder and the number that its family was first given."""
    number: Annotated[int, msgspec.Meta(ge=1)]
    picture: str = ""
    """`Content.whole_picture_hash`, by which a copy is known after an edit."""

    @classmethod
    def of(
        cls,
        original: Original,
        head: int,
        sha256: str,
        copy: str,
        place: tuple[str, int],
        picture: str = "",
    ) -> "Entry":
        return cls(
            original.name, original.size, original.mtime_ns, head, sha256, copy, *place, picture
        )

    def __post_init__(self) -> None:
        if {"", ".", ".."} & set(self.copy.split("/")) or "\0" in self.copy:
            raise ValueError("the path leads out of the destination")


class Record:
    """Keeps 40 bytes in memory for each line, and reads the line when it is asked for."""

    def __init__(self, destination: Path) -> None:
        self._folder = destination / FOLDER
        self._buckets = [array("Q") for _ in range(_BUCKETS)]
        self._parts: list[Path] = []
        self._starts: list[int] = []
        """Positions count on from one part to the next."""
        self._end = 0
        self._own: BinaryIO | None = None
        for part in parts(destination):
            self._begin(part)
            for line in _lines(part):
                self._index(_parse(line), len(line))
        self._earlier_end = self._end

    def earlier(self, file: Original) -> Iterator[Entry]:
        """Those of this name and size, from other imports than the one in hand."""
        return self._find([(_BY_SIZE, file.name.lower(), file.size)], self._earlier_end)

    def earlier_with_time(self, file: Original, home: str | None = None) -> Iterator[Entry]:
        key = _BY_TIME, file.name.lower(), file.size, file.mtime_ns
        return self._find([*_in_home(file, home), key], self._earlier_end)

    def like(self, file: Original, head: int, home: str | None) -> Iterator[Entry]:
        key = _BY_HEAD, file.name.lower(), file.size, head
        return self._find([*_in_home(file, home), key], self._end)

    def at(self, copy: str) -> list[Entry]:
        return list(self._find([(_BY_COPY, copy.lower())], self._end))

    def add(self, entry: Entry) -> None:
        """Call this only once the copy is on the disk. The line lasts a power cut after `sync`."""
        if not self._own:
            stamp = time.strftime("%Y%m%d-%H%M%S")
            part = self._folder / f"{_VERSION}-{stamp}-{secrets.token_hex(4)}.jsonl"
            self._own = part.open("xb")
            fcntl.flock(self._own, fcntl.LOCK_EX)
            self._begin(part)
        line = json.dumps(msgspec.to_builtins(entry)).encode() + b"\n"
        self._own.write(line)
        self._own.flush()
        self._index(entry, len(line))

    @property
    def own_part(self) -> Path | None:
        return self._parts[-1] if self._own else None

    def sync(self) -> None:
        if self._own:
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)  # First, so that on FAT the clusters are taken before their use.
                os.fsync(self._own.fileno())
            finally:
                os.close(folder)

    def close(self) -> None:
        if self._own:
            with suppress(OSError):  # `add` or `sync` has reported it.
                self._own.close()

    def _begin(self, part: Path) -> None:
        self._parts.append(part)
        self._starts.append(self._end)

    def _index(self, entry: Entry | None, length: int) -> None:
        if entry:
            for key in _keys(entry):
                bucket, tag = self._slot(key)
                bucket.append(tag << _POSITION_BITS | self._end)
        self._end += length

    def _find(self, keys: Sequence[Hashable], before: int) -> Iterator[Entry]:
        """The entries with all of `keys`. Only those with the first are read."""
        bucket, tag = self._slot(keys[0])
        positions = (item % 2**_POSITION_BITS for item in bucket if item >> _POSITION_BITS == tag)
        for position in takewhile(lambda position: position < before, positions):
            number = bisect_right(self._starts, position) - 1
            with self._parts[number].open("rb") as file:
                file.seek(position - self._starts[number])
                entry = _parse(file.readline(_LONGEST_LINE))
            if entry and set(keys) <= set(_keys(entry)):
                yield entry

    def _slot(self, key: Hashable) -> tuple["array[int]", int]:
        rest, number = divmod(hash(key), _BUCKETS)
        return self._buckets[number], rest % (1 << 64 - _POSITION_BITS)


def parts(destination: Path) -> list[Path]:
    found = sorted((destination / FOLDER).glob("v*-*.jsonl"))
    if newer := [part for part in found if not part.name.startswith(f"{_VERSION}-")]:
        raise DcmdError(f"{newer[0]} was written by a newer dcmd: upgrade this one")
    return found


def entries(part: Path) -> Iterator[Entry]:
    return filter(None, map(_parse, _lines(part)))


def is_being_written(part: Path) -> bool:
    with part.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _keys(entry: Entry) -> tuple[Hashable, ...]:
    name, size = entry.name.lower(), entry.size
    return (
        (_BY_SIZE, name, size),
        (_BY_TIME, name, size, entry.mtime_ns),
        (_BY_HEAD, name, size, entry.head),
        (_BY_HOME, name, size, entry.home),
        (_BY_COPY, entry.copy.lower()),
    )


def _in_home(file: Original, home: str | None) -> list[Hashable]:
    """An archive may have the same small file in thousands of folders."""
    return [] if home is None else [(_BY_HOME, file.name.lower(), file.size, home)]


def _lines(part: Path) -> Iterator[bytes]:
    """As many as can be read: a disk that was pulled may have damaged the end."""
    with suppress(OSError), part.open("rb") as file:
        while line := file.readline(_LONGEST_LINE):
            yield line


def _parse(line: bytes) -> Entry | None:
    try:
        return msgspec.convert(json.loads(line), Entry)  # Only json takes names that are not UTF-8.
    except (ValueError, RecursionError, msgspec.ValidationError):
        return None
