"""An open JPEG, and how dcmd knows it by its content."""

import os
import stat
from dataclasses import replace
from typing import BinaryIO, Self

from dcmd.base.errors import RefusedError
from dcmd.catalogue.records import Photo
from dcmd.disk.places import Place
from dcmd.formats.interface import Content
from dcmd.formats.registry import read_content


def describe(content: Content, place: Place, earlier: Photo | None = None) -> Photo:
    facts, (volume, path) = content.facts, place.key
    on_its_side = facts.orientation > 4
    photo = Photo(
        volume=volume,
        path=path,
        picture=content.picture_hash,
        fingerprint=content.content_hash,
        original=earlier.original if earlier else content.content_hash,
        size=content.file.seek(0, os.SEEK_END),
        width=facts.height if on_its_side else facts.width,
        height=facts.width if on_its_side else facts.height,
        orientation=facts.orientation,
        camera=facts.camera,
        camera_serial=facts.serial,
        taken=facts.taken.isoformat() if facts.taken else None,
    )
    if earlier is None:
        return photo
    return replace(photo, **{name: getattr(earlier, name) for name in _NOT_IN_THE_FILE})


_NOT_IN_THE_FILE = (
    *("id", "settings", "category", "category_confidence", "best_turn", "confidence", "review"),
    *("reviewed", "skipped", "reason", "turned", "keyword", "edit", "sketch", "scene"),
)


class PhotoFile:
    """A regular file, opened for reading without following a symlink."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    def reopen(self) -> None:
        """Follow the name to the file that an edit has put there."""
        self.file.close()
        self._open()

    def read(self) -> Content:
        return read_content(self.file, self.place.path.name)

    def read_ahead(self, length: int) -> None:
        """Have the kernel fetch the start of the file while dcmd does other work."""
        os.posix_fadvise(self.file.fileno(), 0, length, os.POSIX_FADV_WILLNEED)

    def _open(self) -> None:
        mode = self.place.path.lstat().st_mode
        if not stat.S_ISREG(mode):
            raise RefusedError("it is a symlink" if stat.S_ISLNK(mode) else "it is not a file")
        descriptor = os.open(self.place.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        self.file: BinaryIO = os.fdopen(descriptor, "rb", buffering=4096)
        self.stat = os.fstat(descriptor)
