"""Which files dcmd looks at."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

_SUFFIXES = (".jpg", ".jpeg")
_TRASH_AND_SYSTEM_FOLDERS = {
    "#recycle",
    "#snapshot",
    "$recycle.bin",
    "@eadir",
    "@recycle",
    "__macosx",
    "lost+found",
    "lost.dir",
    "recycled",
    "recycler",
    "system volume information",
    "trash",
}


def is_photo_name(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not name.startswith(".")


def is_ignored_folder(name: str) -> bool:
    return name.startswith(".") or name.lower() in _TRASH_AND_SYSTEM_FOLDERS


def find_photos(root: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Yield the JPEGs under `root` by name, one folder at a time, following no symlink."""
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        photos, folders = [], []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        if not is_ignored_folder(entry.name):
                            folders.append(entry.name)
                    elif is_photo_name(entry.name) and entry.is_file(follow_symlinks=False):
                        photos.append(entry.name)
        except OSError as error:
            on_error(error)
        yield from (folder / name for name in sorted(photos))
        waiting += (folder / name for name in sorted(folders, reverse=True))
