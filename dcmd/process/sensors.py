"""Which cameras sense how they are held. Their Orientation 1 means "upright", not "unknown"."""

import heapq
import os
from contextlib import suppress
from pathlib import Path

from dcmd.base.errors import DcmdError
from dcmd.catalogue.database import Catalogue
from dcmd.formats.interface import Content
from dcmd.formats.registry import is_photo_name, read_content

_NEIGHBOURS = 30


class Sensors:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._noticed: set[str] = set()
        self._last_search: tuple[Path, str] | None = None

    def has_sensor(self, camera: str) -> bool:
        return camera in self._noticed or self._catalogue.has_sensor(camera)

    def notice(self, content: Content) -> None:
        """Take a tag that neither an editor nor dcmd wrote as proof of a sensor."""
        header = content.facts
        as_shot = header.width > header.height and not header.edited
        if (
            content.facts.camera
            and header.orientation in (3, 6, 8)
            and as_shot
            and not self._catalogue.edit_that_made(content.content_hash)
            and not self._catalogue.choice(content.picture_hash)
        ):
            self._noticed.add(content.facts.camera)

    def search_neighbours(self, path: Path, camera: str) -> bool:
        """Look for proof in the next photos, so that the first on a card gets the same care."""
        if camera and self._last_search != (path.parent, camera):
            self._last_search = (path.parent, camera)
            with os.scandir(path.parent) as entries:
                names = (e.name for e in entries if e.is_file(follow_symlinks=False))
                later = (name for name in names if name > path.name and is_photo_name(name))
                neighbours = heapq.nsmallest(_NEIGHBOURS, later)
            for name in neighbours:
                # A bad neighbour is reported when its own turn comes.
                with suppress(DcmdError, OSError), path.with_name(name).open("rb") as file:
                    self.notice(read_content(file, name))
        return self.has_sensor(camera)
