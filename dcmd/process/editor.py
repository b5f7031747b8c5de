"""The one way in which a photo changes: plan, check the result, record the undo, then write."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

import msgspec

from dcmd.base.errors import DcmdError, RefusedError
from dcmd.base.memory import spare_mb
from dcmd.base.orientation import compose
from dcmd.base.splice import Splice, inverse, preview, spliced
from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.records import Edit, Photo
from dcmd.config import Config
from dcmd.disk.safewrite import SafeWriter
from dcmd.formats.interface import Content
from dcmd.formats.registry import read_content
from dcmd.process.photofile import PhotoFile, describe
from dcmd.vision import sketch


@dataclass(frozen=True)
class Edited:
    photo: Photo
    changed: bool
    notes: list[str]
    """Why a part of the edit was left out."""


class Editor:
    """Callers hold `writer.exclusive()`, and save the record that comes back."""

    def __init__(self, config: Config, catalogue: Catalogue, dry_run: bool = False) -> None:
        self._config = config
        self._catalogue = catalogue
        self._dry_run = dry_run
        self.writer = SafeWriter(config.state_dir)

    def edit(
        self, source: PhotoFile, content: Content, photo: Photo, turn: int, keyword: str | None
    ) -> Edited:
        """Turn the photo, and make `keyword` the one keyword of dcmd's own."""
        header = content.facts
        orientation = compose(header.orientation, turn)
        notes, changed = [], False
        if turn or keyword != photo.keyword:
            new_keyword = keyword != photo.keyword
            plan = content.plan_edit(
                orientation if turn else None,
                [keyword] if new_keyword and keyword else [],
                [photo.keyword] if new_keyword and photo.keyword else [],
            )
            photo = _turned(photo, turn)
            if plan.keyword_obstacle:
                notes.append(f"not tagged: {plan.keyword_obstacle}")
            elif new_keyword:
                photo = replace(photo, keyword=keyword if plan.added else None)
            if changed := bool(plan.splices):
                undo = msgspec.msgpack.encode(inverse(plan.splices))
                content, photo = self._write(
                    source, photo, plan.splices, orientation, "splices", undo
                )
        if orientation != 1 and self._should_rotate_pixels(photo):
            try:
                memory = max(self._config.decode_memory_mb, spare_mb())
                rotation = source.read().plan_rotation(orientation, memory)
                _, photo = self._write(
                    source, photo, rotation.splices, 1, "rotation", rotation.undo
                )
                changed = True
            except RefusedError as refusal:
                notes.append(f"pixels not rotated, so the Orientation tag does it: {refusal}")
        return Edited(photo, changed, notes)

    def check_undoable(self, source: PhotoFile, photo: Photo) -> Edit:
        """Return the photo's latest edit, provided that the file is as that edit left it."""
        edit = self._catalogue.edit(photo.edit)
        is_ours = edit and edit.fingerprint == photo.fingerprint
        if not edit or not is_ours or edit.checksum != _checksum(source.file, ()):
            raise RefusedError("another program has changed it since dcmd did")
        self.writer.check_writable(source.place.path, source.stat)
        return edit

    def undo(self, source: PhotoFile, photo: Photo) -> Photo:
        """Take back the photo's latest edit."""
        edit = self.check_undoable(source, photo)
        if edit.method == "rotation":
            splices = source.read().plan_unrotation(edit.undo)
        else:
            splices = msgspec.msgpack.decode(edit.undo, type=list[Splice])
        content = read_content(preview(source.file, splices), source.place.path.name)
        self._carry_choice(photo.picture, content.picture_hash)
        self.writer.rewrite(source.place.path, splices, source.stat, backwards=True)
        source.reopen()
        parent = self._catalogue.edit(edit.parent)
        photo = _turned(photo, (parent.turned if parent else 0) - photo.turned)
        photo = replace(photo, edit=edit.parent, keyword=parent.keyword if parent else None)
        return describe(content, source.place, photo)

    def _write(
        self,
        source: PhotoFile,
        photo: Photo,
        splices: Sequence[Splice],
        orientation: int,
        method: str,
        undo: bytes,
    ) -> tuple[Content, Photo]:
        self.writer.check_writable(source.place.path, source.stat)
        result = read_content(preview(source.file, splices), source.place.path.name)
        if result.facts.orientation != orientation:
            raise DcmdError("the edit would not have given the intended orientation")
        if self._dry_run:
            return result, photo
        latest = self._catalogue.edit(photo.edit)
        edit = Edit(
            parent=latest.id if latest and latest.fingerprint == photo.fingerprint else None,
            fingerprint=result.content_hash,
            checksum=_checksum(source.file, splices),
            turned=photo.turned,
            keyword=photo.keyword,
            method=method,
            undo=undo,
        )
        with self._catalogue.durably():
            edit = self._catalogue.save(edit)
            self._carry_choice(photo.picture, result.picture_hash)
        self.writer.rewrite(source.place.path, splices, source.stat)
        source.reopen()
        return result, describe(result, source.place, replace(photo, edit=edit.id))

    def _should_rotate_pixels(self, photo: Photo) -> bool:
        if self._config.rotate != "pixels":
            return False
        choice = self._catalogue.choice(photo.picture)
        return not (choice and choice.leave_pixels)

    def _carry_choice(self, picture: bytes, successor: bytes) -> None:
        """Rotated pixels are new picture data, but a person's choice holds for them too."""
        if picture != successor and (choice := self._catalogue.choice(picture)):
            self._catalogue.save(replace(choice, picture=successor))


def _turned(photo: Photo, degrees: int) -> Photo:
    return replace(
        photo,
        turned=(photo.turned + degrees) % 360,
        best_turn=None if photo.best_turn is None else (photo.best_turn - degrees) % 360,
        sketch=photo.sketch and sketch.turn(photo.sketch, degrees),
    )


def _checksum(file: BinaryIO, splices: Sequence[Splice]) -> int:
    checksum = 0
    for piece in spliced(file, splices):
        checksum = zlib.crc32(piece, checksum)
    return checksum
