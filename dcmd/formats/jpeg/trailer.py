"""What follows a JPEG's main picture."""

import re
from typing import BinaryIO

from dcmd.formats.jpeg.segments import read_at

_TAIL = 4096
# Samsung's trailer ends in a directory with rows of 12 bytes, in which a video has type 0x0A30.
_SAMSUNG_VIDEO = re.compile(rb"SEFH.{8}(.{12})*?..\x30\x0a.*SEFT\Z", re.DOTALL)


def has_samsung_video(file: BinaryIO, size: int) -> bool:
    tail = read_at(file, max(size - _TAIL, 0), _TAIL)
    return bool(_SAMSUNG_VIDEO.match(tail, max(tail.rfind(b"SEFH"), 0)))
