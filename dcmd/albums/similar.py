"""Bursts, retakes and exact copies."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from dcmd.albums.alignment import agreement
from dcmd.albums.blur import blur_of
from dcmd.albums.events import seconds
from dcmd.albums.likeness import outline, place
from dcmd.albums.neighbours import nearest, unit
from dcmd.albums.scope import EVERYTHING, Scope
from dcmd.catalogue.database import Catalogue
from dcmd.disk.volumes import mounted_volumes

# tools/bench_similar.py shows what other values would give.
SAME_PICTURE = 0.93
"""The agreement from which two sketches are retakes, with nothing else to go by."""
_BURST_SECONDS = 30
_ALLOWANCES = ((_BURST_SECONDS, 0.78), (600, 0.88))
"""Up to so many seconds apart the subject may move, and so much rough likeness is enough."""
_UNKNOWN_COSINE = 0.7  # Without scene vectors, the sketches must make up for it.
# Pairs below these are not worth aligning.
_LEAST_COSINE, _LEAST_OUTLINE_COSINE, _LEAST_OVERLAP = 0.75, 0.9, 0.8


@dataclass(frozen=True)
class SimilarGroup:
    photo_ids: list[int]
    """Two or more different pictures. Of exact copies, it holds one."""
    sharpest: int | None
    """The id of the one to keep, among those that `blur.measure` has scored so far."""


@dataclass(frozen=True)
class Look:
    """All that two photos are compared by."""

    sketch: bytes
    scene: bytes | None
    taken: str | None = None
    camera: str = ""


def similar_groups(catalogue: Catalogue, scope: Scope = EVERYTHING) -> list[SimilarGroup]:
    """Group the photos that show the same scene, in the order in which they were catalogued."""
    leaders: dict[int, int] = {}

    def leader(photo_id: int) -> int:
        while (above := leaders.get(photo_id, photo_id)) != photo_id:
            leaders[photo_id] = leaders[above]
            photo_id = above
        return photo_id

    for a, b in _candidates(catalogue, scope):
        first, second = sorted((leader(a), leader(b)))
        if first != second and is_retake(_look(catalogue, a), _look(catalogue, b)):
            leaders[first] = leaders[second] = first
    groups = defaultdict(list)
    for photo_id in sorted(leaders):
        groups[leader(photo_id)].append(photo_id)
    return [SimilarGroup(ids, sharpest(catalogue, ids)) for ids in groups.values()]


def sharpest(catalogue: Catalogue, photo_ids: list[int]) -> int | None:
    scores = {i: score for i in photo_ids if (score := blur_of(catalogue, i)) is not None}
    return min(scores, key=scores.__getitem__, default=None)


def exact_copies(catalogue: Catalogue, scope: Scope = EVERYTHING) -> list[list[int]]:
    """The ids of files with the same picture data, where one of them at least is in scope."""
    copied = "SELECT picture FROM photos GROUP BY picture HAVING count(*) > 1"
    in_scope = {p for (p,) in scope.where(f"picture IN ({copied})").rows(catalogue, "picture")}
    rows = Scope(f"picture IN ({copied})").rows(catalogue, "picture, id", order="picture, id")
    groups = (
        [photo_id for _, photo_id in copies]
        for picture, copies in groupby(rows, key=lambda row: row[0])
        if picture in in_scope
    )
    return sorted(group for group in groups if len(group) > 1)


def is_retake(a: Look | None, b: Look | None) -> bool:
    if a is None or b is None:
        return False
    rough = place(a.sketch, b.sketch)
    apart = abs(seconds(a.taken) - seconds(b.taken))
    if apart > 0 and a.camera == b.camera:  # Equal times may only mean a clock that stands still.
        scenes = cosine(a.scene, b.scene) if a.scene and b.scene else _UNKNOWN_COSINE
        likeness = (scenes + rough.overlap) / 2
        if any(apart <= longest and likeness >= least for longest, least in _ALLOWANCES):
            return True
    return rough.overlap >= _LEAST_OVERLAP and agreement(a.sketch, b.sketch, rough) >= SAME_PICTURE


def cosine(first: bytes, second: bytes) -> float:
    a, b = unit(np.frombuffer(first + second, np.int8).reshape(2, -1))
    return float(a @ b)


def _candidates(catalogue: Catalogue, scope: Scope) -> Iterator[tuple[int, int]]:
    """A few pairs for each photo: its neighbours in time, and those that look most like it."""
    with_scene, without, timed = _Pool(), _Pool(), []
    inserted = {"", *(volume.key for volume in mounted_volumes())}
    columns = "picture, volume, id, taken, scene, iif(scene IS NULL, sketch, NULL)"
    rows = scope.where("sketch NOT NULL").rows(catalogue, columns, order="picture")
    for _, copies in groupby(rows, key=lambda row: row[0]):
        *_, photo_id, taken, scene, sketch = min(
            copies, key=lambda row: (row[1] not in inserted, row[4] is None, row[2])
        )
        (with_scene if scene else without).add(photo_id, scene or outline(sketch).tobytes())
        if taken:
            timed.append((seconds(taken), photo_id))
    for (earlier, a), (later, b) in pairwise(sorted(timed)):
        if later - earlier <= _BURST_SECONDS:
            yield a, b
    yield from with_scene.pairs(_LEAST_COSINE)
    yield from without.pairs(_LEAST_OUTLINE_COSINE)


class _Pool:
    """Vectors of one kind, packed."""

    def __init__(self) -> None:
        self._ids = array("q")
        self._vectors = bytearray()

    def add(self, photo_id: int, vector: bytes) -> None:
        self._ids.append(photo_id)
        self._vectors += vector

    def pairs(self, least_cosine: float) -> Iterator[tuple[int, int]]:
        if not self._ids:
            return
        vectors = np.frombuffer(self._vectors, np.int8).reshape(len(self._ids), -1)
        found = nearest(vectors, least_cosine)
        for index, row in enumerate(found):
            for other in row.tolist():
                if other > index or (other >= 0 and index not in found[other]):
                    yield self._ids[index], self._ids[other]


def _look(catalogue: Catalogue, photo_id: int) -> Look | None:
    query = "SELECT sketch, scene, taken, camera || camera_serial FROM photos WHERE id = ?"
    return next((Look(*row) for row in catalogue.sql.execute(query, (photo_id,))), None)
