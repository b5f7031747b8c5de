"""What happened to one file."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Status = Literal["changed", "unchanged", "skipped", "failed"]


@dataclass
class Outcome:
    path: Path
    status: Status = "unchanged"
    reason: str | None = None
    category: str | None = None
    best_turn: int | None = None
    turn: int = 0
    confidence: float | None = None
    keyword: str | None = None
    """The keyword that this run added."""
    review: bool = False
    """Whether a person should look at the photo."""
    route: Literal["known", "preview", "pixels", "none"] = "none"
    """What the answer came from: the catalogue, the embedded preview or the picture itself."""
    errno: int | None = None
    """Set where a system call on the photo failed, so that a daemon can tell a failing card."""
    stages: dict[str, float] = field(default_factory=dict)
    """Milliseconds in each stage."""

    @property
    def ms(self) -> float:
        return sum(self.stages.values())
