"""Permission to write to a card. A finished card is read-only whenever nobody holds one.

with writable(config.state_dir, paths):
    ...  # edit the photos
"""

import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from dcmd.base.errors import DcmdError, RefusedError
from dcmd.daemon import mounter
from dcmd.daemon.status import read_status
from dcmd.disk.volumes import FAT_TYPES, Volume, mounted_volumes, volume_of

_TIMEOUT_SECONDS = 150  # Less than the daemon's WatchdogSec.


class Lease:
    """Keeps a card writable and guarded against a swap, until it is closed or the process dies.

    It does nothing on other volumes, or where the service is not installed or this is not root.
    """

    def __init__(self, volume: Volume, is_card: bool = False) -> None:
        """Raise RefusedError if the reader no longer holds the card that was mounted.

        `is_card` makes the volume read-only between leases from now on, if dcmd mounted it.
        """
        self._connection = _connect() if volume.fstype in FAT_TYPES else None
        if self._connection:
            request = f"{os.major(volume.device)}:{os.minor(volume.device)}{' card' * is_card}\n"
            try:
                self._connection.sendall(request.encode())
                answer = _read_line(self._connection)
            except OSError as error:
                answer = f"dcmd-lease.socket does not answer: {error}"
            if answer != mounter.GRANTED:
                self._connection.close()
                raise RefusedError(answer or "dcmd-lease@.service failed: see the journal")

    def close(self) -> None:
        """Return once the card is read-only, unless somebody else keeps it writable."""
        if self._connection:
            with self._connection, suppress(OSError):
                self._connection.shutdown(socket.SHUT_WR)
                _read_line(self._connection)


@contextmanager
def writable(state_dir: Path, paths: Iterable[Path]) -> Iterator[None]:
    """Lease the cards that hold `paths` or are mounted below them, and keep the daemon told."""
    with ExitStack() as stack:
        if volumes := _fat_volumes(paths):
            stack.callback(_tell_daemon, state_dir)
            for volume in volumes:
                try:
                    stack.enter_context(closing(Lease(volume)))
                except RefusedError as refusal:
                    raise RefusedError(f"{volume.root}: {refusal}") from None
            _tell_daemon(state_dir)
        yield


def _fat_volumes(paths: Iterable[Path]) -> list[Volume]:
    real = {Path(os.path.realpath(path)) for path in paths}
    folders = {path if os.path.isdir(path) else path.parent for path in real}  # noqa: PTH112
    below = [volume for volume in mounted_volumes() if real.intersection(volume.root.parents)]
    volumes = {volume.device: volume for volume in [*map(volume_of, folders), *below]}
    return [volume for volume in volumes.values() if volume.fstype in FAT_TYPES]


def _tell_daemon(state_dir: Path) -> None:
    """Before it answers, the daemon says or takes back "safe to remove" for every card."""
    with suppress(OSError, DcmdError):
        read_status(state_dir)


def _connect() -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(_TIMEOUT_SECONDS)
    try:
        connection.connect(str(mounter.SOCKET))
    except (FileNotFoundError, PermissionError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def _read_line(connection: socket.socket) -> str:
    with connection.makefile("rb", buffering=0) as stream:
        return stream.readline().decode().strip()
