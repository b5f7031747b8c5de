"""A file whose bytes come from the disk once, however many steps of an edit look at them."""

import io
import os
from itertools import groupby
from typing import Any, BinaryIO

from dcmd.base.splice import FileChangedError

HEADER_ROOM = 1 << 20
EDIT_ROOM = 24 << 20
"""A larger file is read again past this point, which the kernel's cache usually serves."""

_PAGE = 4096


class ReadOnce(io.RawIOBase):
    """Keeps what has been read until `room` bytes are full. Closing it closes `file`."""

    def __init__(self, file: BinaryIO) -> None:
        self.room = HEADER_ROOM
        self._file = file
        self.status = os.fstat(file.fileno())
        self._size = self.status.st_size
        self._pages: dict[int, bytes] = {}
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def close(self) -> None:
        self._pages.clear()
        self._file.close()
        super().close()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        end = min(self._at + len(buffer), self._size)
        if end <= self._at:
            return 0
        pieces: list[bytes] = []
        numbers = range(self._at // _PAGE, -(-end // _PAGE))
        for is_kept, group in groupby(numbers, self._pages.__contains__):
            run = list(group)
            pieces += [self._pages[number] for number in run] if is_kept else [self._fetch(run)]
        skip = self._at % _PAGE
        count = end - self._at
        buffer[:count] = memoryview(b"".join(pieces))[skip : skip + count]
        self._at = end
        return count

    def _fetch(self, numbers: list[int]) -> bytes:
        start = numbers[0] * _PAGE
        wanted, data = min(len(numbers) * _PAGE, self._size - start), b""
        while len(data) < wanted:  # A read that meets a bad block first comes back short.
            if not (more := os.pread(self.fileno(), wanted - len(data), start + len(data))):
                raise FileChangedError
            data += more
        for index, number in enumerate(numbers[: self.room // _PAGE - len(self._pages)]):
            self._pages[number] = data[index * _PAGE : (index + 1) * _PAGE]
        return data
