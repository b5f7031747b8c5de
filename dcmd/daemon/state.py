"""The daemon's hold on its state directory."""

import fcntl
import os
from pathlib import Path

from dcmd.base.errors import DcmdError
from dcmd.catalogue.connection import FILE
from dcmd.catalogue.database import Catalogue
from dcmd.disk.state import make_state_dir


class StateLock:
    """Keeps a second daemon out, and tells when the directory or its catalogue is replaced."""

    def __init__(self, state_dir: Path) -> None:
        make_state_dir(state_dir)
        Catalogue(state_dir).close()
        self._lock = (state_dir / "daemon.lock").open("ab")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise DcmdError(f"another dcmd serve is using {state_dir}") from None
        # While a file is open, no new one can get its inode number. O_PATH, because closing any
        # other descriptor of the catalogue would drop SQLite's locks.
        paths = state_dir / "daemon.lock", state_dir / FILE
        self._files = {path: os.open(path, os.O_PATH) for path in paths}

    @property
    def is_lost(self) -> bool:
        try:
            return not all(
                os.path.samestat(path.stat(), os.fstat(fd)) for path, fd in self._files.items()
            )
        except OSError:
            return True

    def close(self) -> None:
        self._lock.close()
        for fd in self._files.values():
            os.close(fd)


def free_bytes(state_dir: Path) -> int:
    try:
        space = os.statvfs(state_dir)
    except OSError:
        return 0
    return space.f_bfree * space.f_frsize
