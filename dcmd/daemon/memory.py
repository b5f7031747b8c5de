"""Keeps the daemon within the service's memory limit."""

import ctypes

import msgspec

from dcmd.base.memory import BASE_MB, group_limit_mb
from dcmd.config import Config
from dcmd.daemon import journal

_LIBC = ctypes.CDLL(None)


def release_free_memory() -> None:
    """glibc keeps the holes in its heap, which would add a megabyte for each thousand photos."""
    _LIBC.malloc_trim(0)


def within_memory_limit(config: Config) -> Config:
    """Lower `decode_memory_mb` to what the service may have: a skipped photo beats a kill."""
    if (limit_mb := group_limit_mb()) is None:
        return config
    allowed = max(8, limit_mb - BASE_MB)
    if config.decode_memory_mb <= allowed:
        return config
    journal.warning(
        f"decode_memory_mb is {config.decode_memory_mb}, but a memory limit of {limit_mb} MB "
        f"leaves room for {allowed}; `sudo dcmd install` raises the service's limit"
    )
    return msgspec.structs.replace(config, decode_memory_mb=allowed)
