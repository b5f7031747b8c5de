"""The limits that HEIF, TIFF, PNG and RAW files share. Each format adds its own."""

from dcmd.base.errors import RefusedError

MAX_FILE_BYTES = 2 << 30
MAX_PIXELS = 500_000_000
MAX_METADATA_BYTES = 1 << 20


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise RefusedError(f"the file is larger than {MAX_FILE_BYTES >> 30} GB")


def check_picture_size(width: int, height: int) -> None:
    if width <= 0 or height <= 0:
        raise RefusedError("the picture has a width or height of zero")
    if width * height > MAX_PIXELS:
        raise RefusedError(f"the picture has more than {MAX_PIXELS // 10**6} megapixels")


def check_metadata_size(size: int) -> None:
    if size > MAX_METADATA_BYTES:
        raise RefusedError(f"the file has more than {MAX_METADATA_BYTES >> 20} MB of metadata")


def check_memory(needed: int, memory_mb: int, work: str = "decoding") -> None:
    if needed > memory_mb << 20:
        raise RefusedError(
            f"{work} it would take {-(-needed >> 20)} MB of memory; the limit is {memory_mb} MB"
        )
