"""Blur scores: measured when they are first wanted, and kept in the catalogue."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

from dcmd.albums.scope import EVERYTHING, Scope
from dcmd.albums.sharpness import WORKING_PIXELS, edge_width
from dcmd.base.errors import RefusedError
from dcmd.catalogue.database import Catalogue
from dcmd.catalogue.records import Photo
from dcmd.config import Config
from dcmd.disk.places import Place, locate
from dcmd.disk.volumes import mounted_volumes, volume_of
from dcmd.process.photofile import PhotoFile

BLURRED_FROM = 3.2
"""The score from which a photo counts as blurred."""
_MOST_MEMORY_MB = 40


def blurred(catalogue: Catalogue, scope: Scope = EVERYTHING) -> list[int]:
    """The ids of the photos that have been measured and found blurred, the worst first."""
    return scope.where("score >= ?", BLURRED_FROM).ids(catalogue, order="score DESC, id")


def blur_of(catalogue: Catalogue, photo_id: int) -> float | None:
    """Lower is sharper. None if the photo is not measured yet, or has no edges to judge by."""
    query = "SELECT score FROM photos JOIN blur USING (picture) WHERE id = ?"
    return next((score for (score,) in catalogue.sql.execute(query, (photo_id,))), None)


def unmeasured(catalogue: Catalogue, scope: Scope = EVERYTHING) -> list[int]:
    """The ids of the photos that `measure` has yet to see, and could see now."""
    inserted = {"", *(volume.key for volume in mounted_volumes())}
    rows = scope.where("blur.picture IS NULL").rows(catalogue, "id, volume")
    return [photo_id for photo_id, volume in rows if volume in inserted]


def measure(catalogue: Catalogue, config: Config, photo_ids: Iterable[int]) -> Iterator[int]:
    """Score each photo that has no score, and yield its id, even if it could not be read."""
    volumes = mounted_volumes()
    lacks_score = "WHERE id = ? AND NOT EXISTS (SELECT 1 FROM blur WHERE picture = photos.picture)"
    for photo_id in photo_ids:
        photo = catalogue.first(Photo, lacks_score, photo_id)
        if photo and (path := locate(photo, volumes)):
            try:
                score = score_file(path, photo.picture, config.decode_memory_mb)
            except (OSError, RefusedError):
                pass  # It stays unmeasured, and is tried again the next time.
            else:
                catalogue.sql.execute("REPLACE INTO blur VALUES (?, ?)", (photo.picture, score))
        yield photo_id


def score_file(path: Path, picture: bytes, memory_mb: int) -> float | None:
    with PhotoFile(Place(path, volume_of(path))) as source:
        content = source.read()
        if content.picture_hash != picture:
            raise RefusedError("it is not the picture that was catalogued")
        facts, memory_mb = content.facts, min(memory_mb, _MOST_MEMORY_MB)
        short, long = sorted((facts.width, facts.height))
        side = int(math.sqrt(WORKING_PIXELS * short / long))
        try:
            image = content.pixels(side, memory_mb)
        except RefusedError:  # A large progressive file fits in memory only at the smallest scale.
            image = content.pixels(1, memory_mb)
    return edge_width(image)
