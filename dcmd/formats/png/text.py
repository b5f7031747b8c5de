"""PNG's text chunks, which also carry XMP, and EXIF from before it had a chunk of its own."""

import zlib
from typing import NamedTuple

from dcmd.formats.limits import MAX_METADATA_BYTES, check_metadata_size

TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")


class Text(NamedTuple):
    head: bytes
    """The body of the chunk before the text."""
    text: bytes
    is_compressed: bool

    def with_text(self, text: bytes) -> bytes:
        return self.head + (zlib.compress(text) if self.is_compressed else text)

    @property
    def profile(self) -> bytes:
        """ImageMagick's "raw profile": a name, a length, and then the bytes in hexadecimal."""
        try:
            return bytes.fromhex(self.text.split(maxsplit=2)[2].decode())
        except (IndexError, ValueError):
            return b""


def parse_text(kind: bytes, body: bytes) -> Text:
    """Damaged text reads as empty."""
    rest, is_compressed = body.partition(b"\0")[2], kind == b"zTXt"
    if kind == b"iTXt":  # two flags, a language and a translated keyword come first
        rest, is_compressed = rest[2:].split(b"\0", 2)[-1], rest[:1] == b"\1"
    elif is_compressed:
        rest = rest[1:]
    head = body[: len(body) - len(rest)]
    try:
        text = (
            zlib.decompressobj().decompress(rest, MAX_METADATA_BYTES + 1) if is_compressed else rest
        )
    except zlib.error:
        text = b""
    check_metadata_size(len(text))
    return Text(head, text, is_compressed)
