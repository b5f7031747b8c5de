"""The part of the service that runs outside the sandbox: it mounts cards and guards their mounts.

A lease loads nothing but the standard library, because it runs beside the daemon in 256 MB.
"""

from pathlib import Path

RUN_DIR = Path("/run/dcmd")
SOCKET = RUN_DIR / "mounter.socket"
"""A client sends "MAJOR:MINOR", and " card" to have the volume left read-only afterwards. The
answer is a line with `GRANTED`, or the reason why not. The client shuts down its side when it has
finished writing, and gets another line once the volume is read-only, or has to stay writable."""
GRANTED = "granted"
