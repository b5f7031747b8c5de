"""Which folders to work on, given the settings and what is mounted."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dcmd.config import Config
from dcmd.disk.volumes import Volume

_LAYERS_OF_ROOT = {Path("/media/root-ro"), Path("/media/root-rw")}
"""Where overlayroot, which is Raspberry Pi's read-only mode, keeps the system's own files."""


@dataclass(frozen=True)
class Target:
    top: Path
    mount: int | None
    """The listener's number for the mount that holds it."""
    is_card: bool
    volume: Volume | None = field(compare=False)


def targets(config: Config, mounts: dict[int, Volume]) -> Iterator[Target]:
    named = [Path(os.path.realpath(folder)) for folder in config.folders]
    roots = [Path(os.path.realpath(root)) for root in config.cards.roots]
    for top in dict.fromkeys(named):
        if not any(folder in top.parents for folder in named):
            holders = [n for n, volume in mounts.items() if top.is_relative_to(volume.root)]
            number = max(holders, key=lambda n: len(mounts[n].root.parts), default=None)
            yield Target(top, number, False, None if number is None else mounts[number])
    for number, volume in mounts.items():
        if volume.root in _LAYERS_OF_ROOT:
            continue
        top = volume.root / config.cards.folder
        is_under_root = any(root in volume.root.parents for root in roots)
        if is_under_root and not any(top.is_relative_to(folder) for folder in named):
            # A disk that holds a watched folder is there to stay: it is never "safe to remove".
            stays = any(folder.is_relative_to(volume.root) for folder in named)
            if not stays or top.is_dir():
                yield Target(top, number, not stays, volume)
