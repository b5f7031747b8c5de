"""Whether another program is still writing a file."""

import fcntl
import os
import signal
from pathlib import Path

from dcmd.disk.volumes import NETWORK_TYPES, fstype_of


def has_writer(path: Path) -> bool:
    """The kernel refuses a read lease on a file that is open for writing: see fcntl(2).

    False where it will not tell: on a network share, or for another user's file without CAP_LEASE.
    """
    try:
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:
        return False
    try:
        # A writer that turns up during the lease signals us, by default with a fatal SIGIO.
        fcntl.fcntl(fd, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return fstype_of(os.fstat(fd).st_dev) not in NETWORK_TYPES
    except OSError:
        pass
    finally:
        os.close(fd)
    return False
