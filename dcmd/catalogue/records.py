"""What the catalogue stores. Each class is a table, and each field a column.

Facts about one file are a `Photo` and its `UndoRecord`s. What a person has said belongs to the
picture, and so to every copy: a `TurnVerdict` or a `KeywordVerdict`. Inferences are never verdicts.
"""

from dataclasses import dataclass
from typing import Literal

import msgspec

from dcmd.base.orientation import ORIENTATIONS, combined
from dcmd.base.splice import Splice

Words = tuple[str, ...]
OutsideTurn = Literal["back", "other"]
UndoMethod = Literal["splices", "rotation", "creation"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Photo:
    """One file with its sidecars and RAW twin, as dcmd last saw or left them."""

    id: int | None = None
    volume: str
    """`Volume.key`: a card's serial number and label, or "" for the board's own file systems."""
    path: bytes
    """Relative to `Volume.base`."""
    mount: bytes = b""
    """Where its file system was mounted. While nothing is, the file is away and not deleted."""
    inode: str = ""
    """Device and inode number, which follow a rename. Empty where they do not last."""
    mtime_ns: int = 0
    stamp: str = ""
    """The files' sizes, modes and times. While they hold, nothing need be opened."""
    settings: str = ""
    """The settings under which it was dealt with. Empty while there is work left to do."""

    picture_hash: bytes
    """See `Content`, also for `content_hash`."""
    content_hash: bytes
    whole_picture_hash: bytes | None = None
    """Proves two copies equal. It is computed when first wanted."""
    original_hash: bytes
    """The `content_hash` before dcmd's first edit."""
    original_mtime_ns: int | None = None
    """The time that those bytes had here. None if that does not tell them from dcmd's edit."""
    size: int
    width: int
    """As displayed, like `height`."""
    height: int
    orientation: int
    """As a photo manager shows it, which is by the sidecar if that has one."""
    camera: str
    camera_serial: str
    taken: str | None
    """ISO 8601, by the camera's clock or else from the file's name, which may give only a day."""
    utc_offset: int | None = None
    """In minutes."""

    model: str = ""
    """The model that gave the fields from here to `confidence`."""
    category: str | None = None
    category_confidence: float | None = None
    subjects: Words = ()
    """The model's names for what the photo very likely shows, written as keywords or not."""
    best_turn: int | None = None
    """What the picture, as now displayed, needs by its content alone."""
    confidence: float | None = None
    scene: bytes | None = None
    """What the picture shows, much the same at every turn, as signed bytes."""
    scene_model: str = ""
    """The model that gave `scene`. Two models' scenes cannot be compared."""
    sketch: bytes | None = None
    """The picture as displayed, tiny: see dcmd/vision/sketch.py."""
    glance: bytes | None = None
    """What it told about its folder before dcmd turned it: see dcmd/process/glances.py."""

    review: bool = False
    """Whether it waits for a person to say which way is up."""
    doubt: float = 0.0
    """The probability that it needs any turn, all things considered."""
    suggested_turn: int = 0
    suggestion_chance: float = 0.0
    """The probability that `suggested_turn` is the one."""
    reviewed: bool = False
    """Whether a `TurnVerdict` settles it."""
    has_own_verdict: bool = False
    """Whether a person gave one for this very file. A later one for a copy then leaves it be."""
    skipped: bool = False
    reason: str | None = None

    turned: int = 0
    """Clockwise degrees of dcmd's that are in effect, for itself or for a person."""
    presumed_turn: int = 0
    """Further degrees that look like dcmd's work, with no proof. Undo never reverses these."""
    keywords: Words = ()
    """The keywords that dcmd added, and so may take away."""
    undo: int | None = None
    """The newest `UndoRecord`."""
    written_stamp: str = ""
    """The lead file's stamp as dcmd left it, if nothing else wrote to it between dcmd's edits."""
    pending_undo: int | None = None
    """`undo` once the writes under way are done. It stays set if a crash cuts them short."""

    outside_turn: OutsideTurn | None = None
    """Another program seems to have turned it: back to how it was before dcmd, or otherwise."""
    removed_keywords: Words = ()
    """dcmd's keywords that another program seems to have taken out."""


@dataclass(frozen=True, slots=True, kw_only=True)
class UndoRecord:
    """How to take back one write to one file. It is stored before the write."""

    id: int | None = None
    parent: int | None
    """The photo's write before this one. Another program may have come between them."""
    sidecar: str = ""
    """What follows the photo's stem in the sidecar's name. Empty for the photo's own file."""
    content_hash: bytes
    """Of the file after the write, like `checksum`."""
    checksum: int
    """CRC-32 of every byte, or of the first `checksum_limit` bytes after an edit in place."""
    checksum_limit: int | None = None
    method: UndoMethod
    recipe: bytes
    """For "splices", the inverse ones. For "rotation", what the format needs."""

    turned: int
    """Of the photo after the write, like `keywords`."""
    keywords: Words
    is_turn_verdict: bool = False
    """With `chosen_category`, what a person asked for, in case a crash follows the write."""
    chosen_category: str | None = None
    written_ns: int = 0

    source_hash: bytes | None = None
    """`Picture.source_hash`. None, like the next two, where release 1 left no photo to tell."""
    original_hash: bytes | None = None
    original_orientation: int | None = None
    """Of the source picture, before dcmd's turn."""

    @property
    def splices(self) -> list[Splice]:
        return msgspec.msgpack.decode(self.recipe, type=list[Splice])


@dataclass(frozen=True, slots=True, kw_only=True)
class Picture:
    """Ties picture data that was rotated or re-encoded to the data that dcmd saw first."""

    picture_hash: bytes
    source_hash: bytes
    source_orientation: int = 1
    """The Orientation under which the source looks as this picture does under 1."""

    def in_source(self, orientation: int) -> int:
        """The Orientation under which the source looks as this picture does under the given one."""
        return combined(self.source_orientation, orientation)

    def from_source(self, orientation: int) -> int:
        return next(o for o in ORIENTATIONS if self.in_source(o) == orientation)

    def successor(self, orientation: int, picture_hash: bytes, its_orientation: int) -> "Picture":
        """New data that looks, under `its_orientation`, as this does under `orientation`."""
        options = (
            Picture(picture_hash=picture_hash, source_hash=self.source_hash, source_orientation=o)
            for o in ORIENTATIONS
        )
        return next(
            p for p in options if p.in_source(its_orientation) == self.in_source(orientation)
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class TurnVerdict:
    source_hash: bytes
    upright: int | None
    """The Orientation that shows the source picture upright. None after an undo: leave it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class KeywordVerdict:
    source_hash: bytes
    category: str | None
    """None after an undo: add no keyword."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    """A correction or confirmation to learn from. It outlives the card."""

    picture_hash: bytes
    image: bytes
    """A small JPEG of the picture as the person left it. Empty until the photo is decoded."""
    is_upright: bool
    """False where the person spoke of the category alone."""
    category: str | None
    """None where the person spoke of the turn alone."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Blur:
    picture_hash: bytes
    score: float | None
    """Lower is sharper. None if the picture has no edges to judge by."""
    is_outdated: bool = False
    """Whether an earlier release measured it. The score serves until it is measured again."""
