"""Speaks to systemd where it started the daemon, and otherwise to standard error."""

import os
import sys
import syslog
from contextlib import suppress
from functools import cache
from types import ModuleType

from dcmd.base.errors import DcmdError
from dcmd.base.text import printable
from dcmd.daemon.status import Progress
from dcmd.process.outcome import Outcome


def under_systemd() -> bool:
    return "NOTIFY_SOCKET" in os.environ


def notify(message: str) -> None:
    """See sd_notify(3)."""
    if under_systemd():
        _systemd().daemon.notify(message)


def info(message: str) -> None:
    _log(syslog.LOG_INFO, message, {})


def warning(message: str) -> None:
    _log(syslog.LOG_WARNING, message, {})


def log_progress(progress: Progress) -> None:
    priority = syslog.LOG_WARNING if progress.problem else syslog.LOG_NOTICE
    _log(priority, str(progress), progress_fields(progress))


def log_outcome(outcome: Outcome) -> None:
    """Log a photo, unless there is nothing new to say about it."""
    if outcome.route == "known" or (outcome.status == "unchanged" and not outcome.review):
        return
    details = [
        outcome.status,
        outcome.turn and f"turned {outcome.turn} degrees",
        outcome.keyword and f"tagged {outcome.keyword}",
        outcome.reason,
    ]
    names = ("path", "status", "reason", "category", "turn", "confidence")
    _log(
        syslog.LOG_WARNING if outcome.status == "failed" else syslog.LOG_INFO,
        f"{outcome.path}: {', '.join(str(detail) for detail in details if detail)}",
        _fields({name: getattr(outcome, name) for name in names}),
    )


def progress_fields(progress: Progress) -> dict[str, str]:
    """The same names serve as journal fields and as the hook's environment."""
    values = {name: getattr(progress, name) for name in progress.__struct_fields__}
    return _fields(values | {"safe_to_remove": int(progress.safe_to_remove)})


def _fields(values: dict[str, object]) -> dict[str, str]:
    return {f"DCMD_{k.upper()}": printable(v) for k, v in values.items() if v is not None}


def _log(priority: int, message: str, fields: dict[str, str]) -> None:
    with suppress(OSError):  # A full disk or a closed terminal must not stop the work.
        if under_systemd():
            send = _systemd().journal.send
            send(printable(message), PRIORITY=priority, SYSLOG_IDENTIFIER="dcmd", **fields)
        else:
            print(printable(message), file=sys.stderr, flush=True)


@cache
def _systemd() -> ModuleType:
    try:
        import systemd.daemon
        import systemd.journal
    except ImportError as error:
        raise DcmdError("under systemd, dcmd needs systemd-python: run tools/install.sh") from error
    module: ModuleType = systemd
    return module
