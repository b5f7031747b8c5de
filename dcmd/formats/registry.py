"""Which format a file is in."""

from collections.abc import Callable
from pathlib import PurePath
from typing import BinaryIO

from dcmd.formats.interface import Content
from dcmd.formats.jpeg.content import Jpeg

_READERS: dict[str, Callable[[BinaryIO], Content]] = {".jpg": Jpeg, ".jpeg": Jpeg}


def is_photo_name(name: str) -> bool:
    return PurePath(name).suffix.lower() in _READERS and not name.startswith(".")


def read_content(file: BinaryIO, name: str) -> Content:
    """Raises RefusedError for a file that is not what its name says, or is past a limit."""
    return _READERS.get(PurePath(name).suffix.lower(), Jpeg)(file)
