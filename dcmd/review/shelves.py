"""The catalogue as the page lists it: a shelf for each card, and sections on a shelf."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from pathlib import Path

import msgspec

from dcmd.albums.scope import Scope
from dcmd.base.text import printable
from dcmd.catalogue.database import Catalogue
from dcmd.daemon.status import Progress
from dcmd.disk.volumes import Volume

# A card without a serial number, or a copy of a card, is known by the folder that holds its DCIM.
_ROOT = "iif(volume = '', substr(path, 1, instr(path, CAST('/DCIM/' AS BLOB))), x'')"
_STATE = (
    "CASE WHEN review THEN 'doubtful' WHEN reviewed THEN 'checked' WHEN turned THEN 'turned' END"
)


class Shelf(msgspec.Struct, frozen=True):
    """A card. With neither volume nor root, the photos that are on no card."""

    volume: str
    root: bytes
    photos: int = 0
    waiting: int = 0
    """Photos in doubt, and turned ones that nobody has checked."""

    @property
    def id(self) -> str:
        return blake2b(os.fsencode(self.volume) + b"\0" + self.root, digest_size=6).hexdigest()

    @property
    def folder(self) -> Path:
        return Path("/", os.fsdecode(self.root))

    @property
    def name(self) -> str:
        serial, _, label = self.volume.partition("/")
        return printable(label or serial or self.folder.name or "Folders")

    @property
    def scope(self) -> Scope:
        return Scope(f"volume = ? AND {_ROOT} = ?", (self.volume, self.root))

    def is_present(self, volumes: Sequence[Volume]) -> bool:
        if self.volume:
            return any(volume.key == self.volume for volume in volumes)
        return not self.root or os.access(self.folder / "DCIM", os.F_OK)


class Section(msgspec.Struct, frozen=True, omit_defaults=True):
    title: str
    ids: list[int]
    note: str = ""
    best: int | None = None
    """The sharpest of similar photos."""


def read_shelves(catalogue: Catalogue) -> list[Shelf]:
    """The shelf that gained a photo last comes first."""
    query = f"SELECT volume, {_ROOT}, count(*) FROM photos GROUP BY 1, 2 ORDER BY max(id) DESC"
    shelves = []
    for volume, root, photos in catalogue.sql.execute(query).fetchall():
        groups = _grouped(catalogue, Shelf(volume, root), f"nullif({_STATE}, 'checked')")
        shelves.append(Shelf(volume, root, photos, waiting=sum(map(len, groups.values()))))
    return shelves


def shelf_of(progress: Progress) -> Shelf:
    """Where the photos belong that the daemon is working on."""
    has_root = progress.kind == "card" and not progress.key
    return Shelf(progress.key, os.fsencode(f"{progress.root}/".lstrip("/")) if has_root else b"")


def to_review(catalogue: Catalogue, shelf: Shelf) -> list[Section]:
    groups = _grouped(catalogue, shelf, _STATE)
    sections = [
        Section("In doubt", groups["doubtful"], "Shown as suggested, not yet turned"),
        Section("Turned", groups["turned"], "By dcmd, and not yet checked"),
        Section("Checked", groups["checked"], "dcmd never turns these again"),
    ]
    return [section for section in sections if section.ids]


def by_category(catalogue: Catalogue, shelf: Shelf, order: Sequence[str]) -> list[Section]:
    groups = _grouped(catalogue, shelf, "coalesce(category, 'no category')")
    names = dict.fromkeys([*order, *groups])
    return [Section(name.capitalize(), groups[name]) for name in names if groups[name]]


def _grouped(catalogue: Catalogue, shelf: Shelf, key: str) -> defaultdict[str, list[int]]:
    """Group by the SQL expression `key`. Leaves out NULL, and photos that have been deleted.

    The index photos_for_review answers this alone, so the large rows stay on disk.
    """
    scope = shelf.scope.where(f"{key} NOTNULL")
    rows: Iterable[tuple[str, int]]
    if shelf.root and not shelf.is_present(()):  # Its files are away, not deleted.
        query = f"SELECT {key}, id FROM photos WHERE {scope.sql} ORDER BY path"
        rows = catalogue.sql.execute(query, scope.values)
    else:
        rows = scope.rows(catalogue, f"{key}, id", order="path")
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for name, photo_id in rows:
        groups[name].append(photo_id)
    return groups
