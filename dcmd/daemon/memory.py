"""How the decoder's allowance and the service's memory limit fit together."""

from pathlib import Path

import msgspec

from dcmd.config import Config
from dcmd.daemon import journal

BASE_MB = 120
"""The daemon itself, with room for a hook and for the file being decoded."""


def within_memory_limit(config: Config) -> Config:
    """Lower `decode_memory_mb` to what the service may have: a skipped photo beats a kill."""
    try:
        group = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
        limit_mb = int(Path("/sys/fs/cgroup", group, "memory.max").read_text()) >> 20
    except (OSError, ValueError):
        return config  # There is no limit.
    allowed = max(8, limit_mb - BASE_MB)
    if config.decode_memory_mb <= allowed:
        return config
    journal.warning(
        f"decode_memory_mb is {config.decode_memory_mb}, but a memory limit of {limit_mb} MB "
        f"leaves room for {allowed}; `sudo dcmd install` raises the service's limit"
    )
    return msgspec.structs.replace(config, decode_memory_mb=allowed)
