"""Keywords in an IPTC record."""

from collections.abc import Iterator

_IPTC_RESOURCE = b"\x04\x04"
_KEYWORD = b"\x1c\x02\x19"


def iptc_record(resources: bytes) -> bytes:
    """Find the record among Photoshop's image resources."""
    at = 0
    while at + 12 <= len(resources):
        size_at = at + 6 + (resources[at + 6] + 2 & ~1)  # past a name padded to even length
        size = int.from_bytes(resources[size_at : size_at + 4])
        if resources[at + 4 : at + 6] == _IPTC_RESOURCE:
            return resources[size_at + 4 : size_at + 4 + size]
        at = size_at + 4 + size + size % 2
    return b""


def iptc_keywords(record: bytes) -> Iterator[str]:
    at = 0
    while record[at : at + 1] == b"\x1c":
        start, size = at + 5, int.from_bytes(record[at + 3 : at + 5])
        if size & 0x8000:  # the length of a longer length
            start += size & 0x7FFF
            size = int.from_bytes(record[at + 5 : start])
        if record[at : at + 3] == _KEYWORD:
            yield _decoded(record[start : start + size])
        at = start + size


def _decoded(text: bytes) -> str:
    """Writers seldom declare the encoding, and Latin text is hardly ever valid UTF-8."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("cp1252", errors="replace")
