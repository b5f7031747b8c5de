"""Which collections there are, and how many of their photos are on the disk now."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.scope import EVERYTHING, Folder, Scope, folders
from dcmd.disk.places import is_missing
from dcmd.disk.volumes import mounted_volumes
from dcmd.review.collections import Collection, card_of, folder_roots, root_of


@dataclass(frozen=True)
class _Sighting:
    """A folder on the disk. It differs from the last once a file has come or gone."""

    path: bytes
    device: int
    inode: int
    ctime_ns: int


class Census:
    """The page asks every other second, so only the folders that have changed are listed."""

    def __init__(self, watched: Sequence[Path]) -> None:
        self._watched = tuple(root_of(folder.resolve()) for folder in watched)
        self._catalogue_revision = -1
        self._folders: list[Folder] = []
        self._sightings: list[_Sighting | None] = []
        self._complete: set[_Sighting] = set()
        self._cards: set[str] = set()
        self._sizes: list[tuple[str, int, bool]] = []
        self._ghosts: set[str] = set()
        self.revision = 0
        """Grows whenever the catalogue changes, or a photo's file comes or goes."""
        self.collections: list[Collection] = []
        """The one that gained a photo last comes first, and the one of all photos last."""

    def update(self, catalogue: Catalogue) -> None:
        revision = catalogue.revision()
        has_changed = revision != self._catalogue_revision
        if has_changed:
            self._folders = folders(catalogue)
        bases = {volume.key: os.fsencode(volume.base) for volume in mounted_volumes()} | {"": b""}
        sightings = [_sight(folder, bases) for folder in self._folders]
        if has_changed or (sightings, set(bases)) != (self._sightings, self._cards):
            self._cards = set(bases)
            self._complete.intersection_update(sightings)
            self.collections = self._gather(catalogue, sightings)
            self._catalogue_revision, self._sightings = revision, sightings
            self.revision += 1

    def _gather(
        self, catalogue: Catalogue, sightings: Sequence[_Sighting | None]
    ) -> list[Collection]:
        on_disk = {
            folder: self._count(catalogue, folder, sighting)
            for folder, sighting in zip(self._folders, sightings, strict=True)
        }
        found = []
        for collection, members in self._members().items():
            here = [on_disk[folder] for folder in members]
            is_present = (
                collection.volume in self._cards
                if collection.volume
                else any(folder.photos for folder in here)
            )
            counted = here if is_present else members
            found.append(
                replace(
                    collection,
                    photos=sum(folder.photos for folder in counted),
                    waiting=sum(folder.waiting for folder in counted),
                    is_present=is_present,
                    away=() if is_present or collection.volume else (collection.root,),
                )
            )
        if (sizes := [(each.id, each.photos, each.is_present) for each in found]) != self._sizes:
            self._sizes, self._ghosts = sizes, _ghosts(catalogue, found)
        found = [collection for collection in found if collection.id not in self._ghosts]
        return [*found, _everything(found)] if len(found) > 1 else found

    def _members(self) -> dict[Collection, list[Folder]]:
        """Each folder's collection is its card, the watched folder above it, or a shared root."""
        loose = (folder.path for folder in self._folders if not card_of(folder.volume, folder.path))
        roots = [*self._watched, *folder_roots(p for p in loose if not p.startswith(self._watched))]
        roots.sort(key=len, reverse=True)
        members = defaultdict(list)
        for folder in sorted(self._folders, key=lambda folder: -folder.newest):
            collection = card_of(folder.volume, folder.path) or Collection(
                "folder", root=next(filter(folder.path.startswith, roots))
            )
            members[collection].append(folder)
        return members

    def _count(self, catalogue: Catalogue, folder: Folder, sighting: _Sighting | None) -> Folder:
        """Leave out the photos that have been deleted."""
        if sighting is None:
            return folder._replace(photos=0, waiting=0)
        if sighting in self._complete:
            return folder
        names = set()
        with suppress(OSError):
            names = set(os.listdir(sighting.path))  # noqa: PTH208 (the names are bytes)
        fields = "path", "review", "turned", "reviewed"
        rows = Scope.in_folder(folder).rows(catalogue, *fields, order="path", with_deleted=True)
        photos = waiting = 0
        for path, review, turned, reviewed in rows:
            name = path[len(folder.path) :]
            if name in names or not is_missing(sighting.path + name):  # A card ignores letter case.
                photos += 1
                waiting += bool(review or (turned and not reviewed))
        if photos == folder.photos:
            self._complete.add(sighting)
        return folder._replace(photos=photos, waiting=waiting)


def _sight(folder: Folder, bases: dict[str, bytes]) -> _Sighting | None:
    if folder.volume in bases:
        with suppress(OSError):
            status = os.stat(path := bases[folder.volume] + b"/" + folder.path)  # noqa: PTH116
            return _Sighting(path, status.st_dev, status.st_ino, status.st_ctime_ns)
    return None


def _ghosts(catalogue: Catalogue, found: Sequence[Collection]) -> set[str]:
    """A card or disk with no serial number is catalogued anew at each path where it turns up."""
    kept: list[Collection] = []
    for collection in sorted(found, key=lambda collection: not collection.is_present):
        rivals = [other for other in kept if 2 * other.photos > collection.photos]
        if not (collection.away and rivals and _has_moved(catalogue, collection, rivals)):
            kept.append(collection)
    return {collection.id for collection in found if collection not in kept}


def _has_moved(catalogue: Catalogue, away: Collection, others: Sequence[Collection]) -> bool:
    """Whether most of its photos lie at the same places within one of the others."""
    rows = away.scope.rows(catalogue, "picture_hash", "path", order="path")
    places = {(picture, path[len(away.root) :]) for picture, path in rows}
    copies = EVERYTHING.sharing_pictures_with(away.scope)
    matches = dict.fromkeys(others, 0)
    fields = "picture_hash", "volume", "path"
    for picture, volume, path in copies.rows(catalogue, *fields, with_deleted=True):
        for other in others:
            if (picture, path[len(other.root) :]) in places and other.holds(volume, path):
                matches[other] += 1
    return 2 * max(matches.values()) > len(places)


def _everything(parts: Sequence[Collection]) -> Collection:
    return Collection(
        "everything",
        photos=sum(part.photos for part in parts),
        waiting=sum(part.waiting for part in parts),
        is_present=any(part.is_present for part in parts),
        away=tuple(root for part in parts for root in part.away),
    )
