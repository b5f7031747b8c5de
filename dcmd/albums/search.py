"""Find photos by what the catalogue knows of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dcmd.albums.blur import BLURRED_FROM
from dcmd.albums.colours import main_colours
from dcmd.albums.likeness import place
from dcmd.albums.scope import EVERYTHING, Scope
from dcmd.albums.similar import Look, cosine
from dcmd.base.errors import DcmdError, RefusedError
from dcmd.catalogue.database import Catalogue
from dcmd.config import Config
from dcmd.disk.places import Place
from dcmd.disk.volumes import volume_of
from dcmd.process.judge import Judge
from dcmd.process.outcome import Outcome
from dcmd.process.photofile import PhotoFile

LIKE_SCENE = 0.6
"""The cosine from which two photos are alike, if not retakes."""
LIKE_SKETCH = 0.85
"""The overlap that it takes where a photo has no scene vector."""


@dataclass(frozen=True)
class Query:
    """A photo must meet every condition that is given."""

    categories: tuple[str, ...] = ()
    """Any of these."""
    since: str | None = None
    """A year, month or day, written as in 2024-07-14. It is included, as `until` is."""
    until: str | None = None
    camera: str = ""
    """Part of its name or serial number, in any letter case."""
    colours: tuple[str, ...] = ()
    """All of these, among its main colours."""
    like: Look | None = None


def find(catalogue: Catalogue, query: Query, scope: Scope = EVERYTHING) -> list[int]:
    """The ids of the photos that match: the most alike first, then the oldest."""
    if query.categories:
        marks = ", ".join("?" * len(query.categories))
        scope = scope.where(f"category IN ({marks})", *query.categories)
    if query.since:
        scope = scope.where("taken >= ?", query.since)
    if query.until:
        scope = scope.where("taken < ?", query.until + "~")  # "~" sorts after the rest of a date.
    return [photo_id for *_, photo_id in sorted(_matches(catalogue, query, scope))]


def by_blur(catalogue: Catalogue, photo_ids: list[int], is_blurred: bool) -> list[int]:
    """Keep the blurred photos, or the others. Those not measured yet are neither."""
    condition = "blur.picture NOT NULL AND (ifnull(score, 0) >= ?) = ?"
    kept = set(
        EVERYTHING.where(condition, BLURRED_FROM, is_blurred).among(photo_ids).ids(catalogue)
    )
    return [photo_id for photo_id in photo_ids if photo_id in kept]


def look_at(catalogue: Catalogue, config: Config, path: Path) -> Look:
    """Describe any JPEG. Only one that the catalogue does not know has to be decoded."""
    real = path.resolve()
    try:
        with PhotoFile(Place(real, volume_of(real))) as source:
            content = source.read()
            for photo in catalogue.photos_showing(content.picture_hash):
                if photo.sketch:
                    return Look(photo.sketch, photo.scene)
            sight = Judge(config).look(content, Outcome(path))
    except RefusedError as error:
        raise DcmdError(f"{path}: {error}") from error
    return Look(sight.sketch, sight.evidence.scene)


def _matches(catalogue: Catalogue, query: Query, scope: Scope) -> Iterator[tuple[float, str, int]]:
    wanted_camera, wanted_colours = query.camera.casefold(), set(query.colours)
    columns = "id, taken, camera || ' ' || camera_serial, sketch, scene"
    for photo_id, taken, camera, drawn, scene in scope.rows(catalogue, columns):
        if wanted_camera not in camera.casefold():
            continue
        if wanted_colours and not wanted_colours.issubset(main_colours(drawn)):
            continue
        likeness = _likeness(query.like, drawn, scene) if query.like else 0
        if likeness >= 0:
            yield -likeness, taken or "~", photo_id


def _likeness(like: Look, drawn: bytes | None, scene: bytes | None) -> float:
    """1 for the same picture, and below 0 for one that is not alike."""
    if like.scene and scene:
        return (cosine(like.scene, scene) - LIKE_SCENE) / (1 - LIKE_SCENE)
    return (place(like.sketch, drawn).overlap - LIKE_SKETCH) / (1 - LIKE_SKETCH) if drawn else -1
