"""How much memory this process could take."""

import re
from pathlib import Path

BASE_MB = 120
"""The daemon itself, with room for a hook and for the file being decoded."""


def group_limit_mb() -> int | None:
    """The limit of this process's control group: a service's MemoryMax."""
    try:
        group = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
        return int(Path("/sys/fs/cgroup", group, "memory.max").read_text()) >> 20
    except (OSError, ValueError):
        return None


def spare_mb() -> int:
    """What one large job may take: half of what the machine has free, within the group's limit."""
    free_kb = re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[0]
    spare, limit = int(free_kb) // 2048, group_limit_mb()
    return spare if limit is None else min(spare, limit - BASE_MB)
