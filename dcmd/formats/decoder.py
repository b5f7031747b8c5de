"""OpenCV's image decoders, with their warnings returned instead of printed.

libjpeg and libpng print to C's `stderr`, and OpenCV has no hook for that. glibc lets a program
point that stream elsewhere. Python's own stderr and child processes do not use it, so what other
threads write meanwhile is not affected.
"""

import ctypes
import io
import os
import threading
from typing import BinaryIO, NamedTuple, cast

import cv2
import numpy as np

from dcmd.base.images import Image
from dcmd.base.libc import libc

libc.fmemopen.restype = ctypes.c_void_p
_stderr = ctypes.c_void_p.in_dll(libc, "stderr")
_text = ctypes.create_string_buffer(1024)
_capture = ctypes.c_void_p(libc.fmemopen(_text, ctypes.c_size_t(len(_text)), b"w"))

_lock = threading.Lock()  # one decode at a time, so that a warning belongs to its file
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


class Decoded(NamedTuple):
    image: Image | None
    """As stored, whatever its metadata says. None if it cannot be decoded."""
    warning: str
    """The first one, or empty."""


def decode(source: bytes | BinaryIO, flags: int) -> Decoded:
    """A file with a descriptor is read piece by piece, and never held in memory."""
    flags |= cv2.IMREAD_IGNORE_ORIENTATION
    data = source.getvalue() if isinstance(source, io.BytesIO) else source
    with _lock:
        libc.rewind(_capture)
        real, _stderr.value = _stderr.value, _capture.value
        try:
            if isinstance(data, bytes):
                image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
            else:
                image = cv2.imread(f"/proc/self/fd/{data.fileno()}", flags)
        finally:
            _stderr.value = real
        libc.fflush(_capture)
        printed = _text.raw[: libc.ftell(_capture)]
    return Decoded(cast(Image | None, image), printed.decode(errors="replace").partition("\n")[0])


def decode_reference(file: BinaryIO) -> bool:
    """Do the work that dcmd's speed is compared with: libjpeg's decode at 1/8 scale.

    Return False for a file that libjpeg does not read.
    """
    file.seek(0)
    is_jpeg = file.read(2) == b"\xff\xd8"
    return is_jpeg and decode(file, cv2.IMREAD_REDUCED_COLOR_8).image is not None
