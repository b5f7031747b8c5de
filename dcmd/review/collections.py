"""The catalogue as the page lists it: a collection for each card, in sections."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any

import msgspec

from dcmd.base.text import printable
from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.scope import Scope, cards
from dcmd.daemon.status import Progress
from dcmd.disk.volumes import Volume
from dcmd.process.wording import Wording


class Collection(msgspec.Struct, frozen=True):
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
        return Scope.on_card(self.volume, self.root)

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


def read_collections(catalogue: Catalogue) -> list[Collection]:
    """The collection that gained a photo last comes first."""
    found = []
    for volume, root, photos in cards(catalogue):
        groups = _by_state(catalogue, Collection(volume, root))
        found.append(Collection(volume, root, photos, len(groups["doubtful"] + groups["turned"])))
    return found


def collection_of(progress: Progress) -> Collection:
    """Where the photos belong that the daemon is working on."""
    has_root = progress.kind == "card" and not progress.key
    return Collection(
        progress.key, os.fsencode(f"{progress.root}/".lstrip("/")) if has_root else b""
    )


def to_review(catalogue: Catalogue, collection: Collection) -> list[Section]:
    groups = _by_state(catalogue, collection)
    sections = [
        Section("In doubt", groups["doubtful"], "Shown as suggested, not yet turned"),
        Section("Turned", groups["turned"], "By dcmd, and not yet checked"),
        Section("Checked", groups["checked"], "dcmd never turns these again"),
    ]
    return [section for section in sections if section.ids]


def by_category(
    catalogue: Catalogue, collection: Collection, order: Sequence[str], wording: Wording
) -> list[Section]:
    groups: dict[str, list[int]] = {name: [] for name in order}
    for photo_id, category in _rows(catalogue, collection, collection.scope, "category"):
        groups.setdefault(category or "no category", []).append(photo_id)
    return [Section(_title(wording.label(name)), ids) for name, ids in groups.items() if ids]


def by_subject(catalogue: Catalogue, collection: Collection, wording: Wording) -> list[Section]:
    """The commonest first. A photo is in a section for each of its subjects."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for photo_id, subjects in _rows(catalogue, collection, collection.scope, "subjects"):
        for label in set(filter(None, map(wording.listed_as, subjects))):
            groups[label].append(photo_id)
    ordered = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    return [Section(_title(label), ids) for label, ids in ordered]


def _by_state(catalogue: Catalogue, collection: Collection) -> defaultdict[str, list[int]]:
    """Of the photos in doubt, the likeliest to need a turn comes first."""
    scope, groups = collection.scope.of_interest_to_review(), defaultdict(list)
    rows = _rows(catalogue, collection, scope, "review", "reviewed", "doubt")
    for photo_id, review, reviewed, _ in sorted(rows, key=lambda row: -row[3] if row[1] else 0):
        groups["doubtful" if review else "checked" if reviewed else "turned"].append(photo_id)
    return groups


def _rows(
    catalogue: Catalogue, collection: Collection, scope: Scope, *fields: str
) -> Iterator[Any]:
    """The index photos_for_review answers these alone, so the large rows stay on disk."""
    is_away = bool(collection.root) and not collection.is_present(())
    return scope.rows(catalogue, "id", *fields, order="path", with_deleted=is_away)


def _title(label: str) -> str:
    return label[:1].upper() + label[1:]
