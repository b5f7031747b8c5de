"""List a tree of folders, however deep, following no symlink."""

import errno
import os
from collections.abc import Callable, Iterator
from pathlib import Path

_PATH_MAX = 4096
"""Linux's limit on a path, in bytes and with the final NUL."""


def walk(
    root: Path, on_error: Callable[[OSError], None], enters: Callable[[Path], bool]
) -> Iterator[tuple[Path, list[str]]]:
    """Yield each folder with the names of its regular files, both in order of name.

    `enters` is asked once for each folder below `root`, just before that folder's time comes.
    """
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        if folder is root or enters(folder):
            files, folders = _list(folder, on_error)
            yield folder, sorted(files)
            waiting += (folder / name for name in sorted(folders, reverse=True))


def is_visible(path: Path) -> bool:
    return not path.name.startswith(".")


def _list(folder: Path, on_error: Callable[[OSError], None]) -> tuple[list[str], list[str]]:
    files, folders = [], []
    try:
        room = _PATH_MAX - len(os.fsencode(folder.absolute())) - len("/\0")
        with os.scandir(folder) as entries:
            for entry in entries:
                if len(os.fsencode(entry.name)) > room:
                    reason = f"its path is longer than the {_PATH_MAX - 1} bytes that Linux allows"
                    on_error(OSError(errno.ENAMETOOLONG, reason, entry.path))
                elif entry.is_dir(follow_symlinks=False):
                    folders.append(entry.name)
                elif entry.is_file(follow_symlinks=False):
                    files.append(entry.name)
    except OSError as error:
        on_error(error)
    return files, folders
