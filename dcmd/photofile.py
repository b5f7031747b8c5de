"""An open JPEG, and how dcmd knows it by its content."""

import os
import stat
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import BinaryIO, Self

from dcmd.errors import RefusedError
from dcmd.jpeg.header import Header, read_header
from dcmd.storage.places import Place
from dcmd.storage.records import Photo

_SAMPLE = 8192


@dataclass(frozen=True)
class Content:
    header: Header
    picture: bytes
    fingerprint: bytes

    @classmethod
    def read(cls, file: BinaryIO) -> Self:
        """Identify a photo from its header and two samples, since cards are slow to read.

        Catalogues store these hashes, so the recipe cannot change without a migration.
        """
        header = read_header(file)
        length = header.size - header.scan_start
        picture = blake2b(f"{header.width} {header.height} {length}".encode(), digest_size=16)
        for offset in (0, length // 2):
            file.seek(header.scan_start + offset)
            picture.update(file.read(_SAMPLE))
        whole = blake2b(picture.digest() + header.digest + b"%d" % header.size, digest_size=16)
        return cls(header, picture.digest(), whole.digest())

    @property
    def camera(self) -> str:
        make, model = self.header.make, self.header.model
        repeats_make = model.lower().startswith(make.lower().partition(" ")[0])
        return model if repeats_make else f"{make} {model}".strip()

    def describe(self, place: Place, earlier: Photo | None = None) -> Photo:
        """Return a record of this content at `place`, keeping all else that `earlier` says."""
        header, (volume, path) = self.header, place.key
        on_its_side = header.orientation > 4
        photo = Photo(
            volume=volume,
            path=path,
            picture=self.picture,
            fingerprint=self.fingerprint,
            original=earlier.original if earlier else self.fingerprint,
            size=header.size,
            width=header.height if on_its_side else header.width,
            height=header.width if on_its_side else header.height,
            orientation=header.orientation,
            camera=self.camera,
            camera_serial=header.serial,
            taken=header.taken.isoformat() if header.taken else None,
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
