"""A person's own changes to a photo. They are final, and dcmd can learn from them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from dcmd.base.errors import RefusedError
from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.records import Choice, Photo
from dcmd.config import Config
from dcmd.disk.places import Place
from dcmd.disk.volumes import volume_of
from dcmd.formats.interface import Content
from dcmd.learning.examples import make_example
from dcmd.process.editor import Editor
from dcmd.process.history import History, recall
from dcmd.process.outcome import Outcome
from dcmd.process.photofile import PhotoFile
from dcmd.vision.evidence import OTHER

_Change = Callable[[PhotoFile, Content, History, Outcome], None]


class Corrections:
    """No method raises for a bad file: the outcome says what happened.

    Given an `expected` fingerprint, a method refuses a file that is no longer that one.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self._catalogue = Catalogue(config.state_dir)
        self._editor = Editor(config, self._catalogue)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._catalogue.close()

    def correct(
        self, path: Path, turn: int = 0, category: str | None = None, expected: bytes | None = None
    ) -> Outcome:
        """Turn a photo clockwise and set its category. With neither, confirm that it is upright."""

        def change(source: PhotoFile, content: Content, history: History, outcome: Outcome) -> None:
            content.check_complete()
            photo, keyword = history.photo, history.photo.keyword
            choice = history.choice or Choice(picture=photo.picture)
            choice = replace(choice, leave_pixels=False)
            if category:
                choice = replace(choice, category=category, leave_keywords=False)
                photo = replace(photo, category=category, category_confidence=1.0)
                if self._config.keywords:
                    keyword = None if category == OTHER else category
            with self._catalogue.durably():
                self._catalogue.save(choice)
            edited = self._editor.edit(source, content, photo, turn, keyword)
            photo, reason = edited.photo, "; ".join(edited.notes) or None
            if edited.changed:
                outcome.status, outcome.turn = "changed", turn
                outcome.keyword = photo.keyword if keyword != history.photo.keyword else None
            if turn or not category:
                photo = replace(photo, review=False, reviewed=True)
            self._save(source, photo, photo.reason if photo.review else reason, outcome)
            self._catalogue.forget_example(history.photo.picture)
            with suppress(RefusedError):  # The correction stands even if no example can be made.
                example = make_example(source.read(), self._config, photo.reviewed, choice.category)
                self._catalogue.save(example)

        return self._apply(path, expected, change)

    def undo(self, path: Path, expected: bytes | None = None) -> Outcome:
        """Restore the bytes that the file had before dcmd's edits."""

        def change(source: PhotoFile, _: Content, history: History, outcome: Outcome) -> None:
            photo = history.photo
            if photo.edit is None:
                return
            self._editor.check_undoable(source, photo)
            with self._catalogue.durably():
                self._catalogue.save(
                    Choice(picture=photo.picture, leave_keywords=True, leave_pixels=True)
                )
                self._catalogue.forget_example(photo.picture)
            while photo.edit is not None:
                photo = replace(self._editor.undo(source, photo), review=False, reviewed=True)
                self._save(
                    source, photo, "left as it is, since a person undid dcmd's work", outcome
                )
            outcome.status, outcome.reason = "changed", None
            outcome.turn = (photo.turned - history.photo.turned) % 360

        return self._apply(path, expected, change, only_if_edited=True)

    def _apply(
        self, path: Path, expected: bytes | None, change: _Change, only_if_edited: bool = False
    ) -> Outcome:
        outcome = Outcome(path)
        with outcome.catching(), outcome.timing("write"), self._editor.writer.exclusive():
            folder = path.parent.resolve()
            place = Place(folder / path.name, volume_of(folder))
            record = self._catalogue.photo_at(*place.key)
            with PhotoFile(place) as source:
                try:
                    content = source.read()
                except RefusedError:
                    if only_if_edited and not (record and record.edit):
                        return outcome
                    raise
                if expected not in (None, content.content_hash):
                    raise RefusedError("the file has changed since dcmd last looked at it")
                change(source, content, recall(self._catalogue, place, content, record), outcome)
        return outcome

    def _save(self, source: PhotoFile, photo: Photo, reason: str | None, outcome: Outcome) -> None:
        stamp = source.place.stamp(source.stat)
        photo = replace(photo, stamp=stamp, reason=reason)
        outcome.report(replace(self._catalogue.save(photo), skipped=False))
