"""What the catalogue stores. Each class is a table, and each field a column."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Photo:
    """One file, as dcmd last saw or left it."""

    id: int | None = None
    volume: str
    """`Volume.key`: a card's serial number and label, or "" for the board's own file systems."""
    path: bytes
    """Relative to `Volume.base`."""
    stamp: str = ""
    """Size, mode and times. While they hold, the file need not be opened."""
    settings: str = ""
    """The settings under which it was dealt with. Empty while there is work left to do."""

    picture: bytes
    """Identifies the picture data, whatever the metadata says. Copies share it."""
    fingerprint: bytes
    """Identifies the picture data together with the metadata."""
    original: bytes
    """The fingerprint that the file had when dcmd first saw it."""
    size: int
    width: int
    """As displayed, like `height`."""
    height: int
    orientation: int
    camera: str
    camera_serial: str
    taken: str | None
    """ISO 8601, by the camera's clock."""

    category: str | None = None
    category_confidence: float | None = None
    best_turn: int | None = None
    """What the picture, as now displayed, needs by its content alone."""
    confidence: float | None = None
    review: bool = False
    """Whether it waits for a person to say which way is up."""
    reviewed: bool = False
    skipped: bool = False
    reason: str | None = None

    turned: int = 0
    """Clockwise degrees that dcmd has applied in all, for itself or for a person."""
    keyword: str | None = None
    """The keyword that dcmd added, and so may take away."""
    edit: int | None = None
    """dcmd's latest edit of the file."""

    sketch: bytes | None = None
    """The picture as displayed, tiny: see dcmd/vision/sketch.py."""
    scene: bytes | None = None
    """The network's description of the scene, much the same at every turn, as signed bytes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Edit:
    """How to take one write back. Stored before the write, so some never happened."""

    id: int | None = None
    parent: int | None
    """The edit whose result this one started from."""
    fingerprint: bytes
    """Of the result, like `checksum`, `turned` and `keyword`."""
    checksum: int
    """CRC-32 of the whole file."""
    turned: int
    keyword: str | None
    method: str
    """"splices" or "rotation": how to read `undo`."""
    undo: bytes


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice:
    """A person has decided about a picture, so dcmd never turns it again."""

    picture: bytes
    leave_keywords: bool = False
    leave_pixels: bool = False
    category: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Example:
    """A correction or confirmation to learn from. It outlives the card."""

    picture: bytes
    image: bytes
    """A small JPEG of the picture as the person left it."""
    is_upright: bool
    """False where the person spoke of the category alone."""
    category: str | None
    """None where the person spoke of the turn alone."""
