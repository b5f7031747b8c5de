"""A JPEG file, behind the interface of all formats."""

from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import BinaryIO

from dcmd.base.images import Image
from dcmd.base.splice import Splice
from dcmd.formats.interface import Content, Edit, Rotation, digest_from
from dcmd.formats.jpeg.edit import plan_edit
from dcmd.formats.jpeg.header import check_complete, read_header
from dcmd.formats.jpeg.pixels import read_pixels, read_preview
from dcmd.formats.jpeg.rotate import rotate_pixels
from dcmd.formats.jpeg.segments import read_at
from dcmd.formats.jpeg.trailer import has_samsung_video
from dcmd.formats.jpeg.unrotate import unrotate

_SAMPLE = 8192


class Jpeg(Content):
    kind = "JPEG"
    browser_type = "image/jpeg"
    needs_sidecar = False

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self._header = header = read_header(file)
        length = header.size - header.scan_start
        picture = blake2b(f"{header.width} {header.height} {length}".encode(), digest_size=16)
        for offset in (0, length // 2):
            picture.update(read_at(file, header.scan_start + offset, _SAMPLE))
        self.picture_hash = picture.digest()
        whole = self.picture_hash + header.digest + b"%d" % header.size
        self.content_hash = blake2b(whole, digest_size=16).digest()
        self.facts = header.facts
        if header.facts.make.lower() == "samsung" and has_samsung_video(file, header.size):
            self.facts = replace(header.facts, has_video=True)

    def check_complete(self) -> None:
        check_complete(self.file, self._header)

    def whole_picture_hash(self) -> bytes:
        return digest_from(self.file, self._header.scan_start)

    def preview(self) -> Image | None:
        return read_preview(self.file, self._header)

    def pixels(self, min_side: int, memory_mb: int) -> Image:
        return read_pixels(self.file, self._header, min_side, memory_mb)

    def plan_edit(
        self, orientation: int | None = None, add: Sequence[str] = (), remove: Sequence[str] = ()
    ) -> Edit:
        return plan_edit(self.file, self._header, orientation, add, remove)

    def plan_rotation(self, orientation: int, memory_mb: int) -> Rotation:
        return rotate_pixels(self.file, self._header, orientation, memory_mb)

    def plan_unrotation(self, undo: bytes) -> list[Splice]:
        return unrotate(self.file, undo)
