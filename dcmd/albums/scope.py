"""Which catalogued photos count: those under a path, and not deleted since."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.records import Photo
from dcmd.disk.places import Place
from dcmd.disk.volumes import mounted_volumes, volume_of


@dataclass(frozen=True)
class Scope:
    """A condition on the `photos` table. `sql` is written in the source; all else is a value."""

    sql: str = "1"
    values: tuple[object, ...] = ()

    @classmethod
    def under(cls, path: Path) -> Self:
        """A file, or all beneath a folder, with any cards that are mounted there."""
        path = path.resolve()
        volume, name = Place(path, volume_of(path)).key
        cards = [v.key for v in mounted_volumes() if v.key and v.root.is_relative_to(path)]
        # "0" follows "/", so the range holds the folder's contents and can use the index.
        first, end = (name + b"/", name + b"0") if name else (b"", b"\xff" * 256)
        return cls(
            "volume = ? AND (path = ? OR path > ? AND path < ?)" + " OR volume = ?" * len(cards),
            (volume, name, first, end, *cards),
        )

    def where(self, sql: str, *values: object) -> Self:
        """Narrow it, as in `EVERYTHING.where("volume = ?", card.key)`."""
        return type(self)(f"({self.sql}) AND ({sql})", (*self.values, *values))

    def among(self, photo_ids: Iterable[int]) -> Self:
        return self.where("id IN (SELECT value FROM json_each(?))", json.dumps(list(photo_ids)))

    def rows(self, catalogue: Catalogue, columns: str, order: str = "id") -> Iterator[Any]:
        """Stream tuples of `columns`, among which may be `score`, the photo's blur.

        Photos on a card that is not inserted count. Photos that have been deleted do not.
        """
        bases = {volume.key: os.fsencode(volume.base) for volume in mounted_volumes()}
        bases[""] = b""
        query = (
            f"SELECT volume, path, {columns} FROM photos LEFT JOIN blur USING (picture)"
            f" WHERE {self.sql} ORDER BY {order}"
        )
        for row in catalogue.sql.execute(query, self.values):
            base = bases.get(row[0])
            if base is None or not _is_deleted(base + b"/" + row[1]):
                yield row[2:]

    def ids(self, catalogue: Catalogue, order: str = "id") -> list[int]:
        return [photo_id for (photo_id,) in self.rows(catalogue, "id", order)]


EVERYTHING = Scope()


def photos_by_id(catalogue: Catalogue, photo_ids: Iterable[int]) -> Iterator[Photo]:
    for photo_id in photo_ids:
        yield from list(catalogue.select(Photo, "WHERE id = ?", photo_id))


def _is_deleted(path: bytes) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
