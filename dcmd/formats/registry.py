"""Which format a file is in. Its name says whether dcmd looks at it, and its bytes what it is.

The code for a format other than JPEG is imported when the first such file is read.
"""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePath
from typing import BinaryIO

from dcmd.base.errors import RefusedError
from dcmd.formats.interface import SCREENSHOT, Content
from dcmd.formats.jpeg.content import Jpeg


def _by_suffix(kinds: dict[str, str]) -> dict[str, str]:
    return {f".{suffix}": kind for kind, suffixes in kinds.items() for suffix in suffixes.split()}


_HANDLED = _by_suffix(
    {
        "JPEG": "jpg jpeg jpe jfif mpo",
        "HEIC": "heic heif hif",
        "TIFF": "tif tiff",
        "PNG": "png",
        "RAW": "cr2 cr3 nef arw raf orf rw2 pef dng",
    }
)
_UNHANDLED = _by_suffix(
    {
        "video": "3g2 3gp 360 avi insv m2ts m4v mkv mod mov mp4 mpeg mpg mts mxf webm wmv",
        "other RAW": "3fr crw dcr erf fff gpr iiq kdc mef mos mrw nrw raw rwl sr2 srf srw x3f",
        "AVIF": "avif",
        "BMP": "bmp",
        "GIF": "gif",
        "JPEG 2000": "jp2 j2k",
        "JPEG XL": "jxl",
        "Photoshop": "psd psb",
        "WebP": "webp",
    }
)
_OTHER_MEDIA = _by_suffix(
    {
        "sound": "aac aif aiff amr flac m4a mp3 ogg opus wav wma",
        "cinema RAW": "ari braw crm nev r3d",
        "action camera": "insp lrf lrv osv",
    }
)
_SIGNATURES = {
    rb"\xff\xd8": "JPEG",
    rb"\x89PNG": "PNG",
    rb"II[*+]\0|MM\0[*+]": "TIFF",
    rb"IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|....ftypcrx ": "RAW",
    rb"....ftyp(avi[fs]|mif1....(....){0,3}avif)": "AVIF",
    rb"....ftyp(he[iv].|mif[12]|msf1)": "HEIC",
    rb"....ftyp": "video",
    rb"GIF8": "GIF",
    rb"RIFF....WEBP": "WebP",
    rb"\xff\x0a|....JXL ": "JPEG XL",
    rb"8BPS": "Photoshop",
    rb"BM": "BMP",
}
_SCREENSHOT_NAME = re.compile(
    r"screen[ _-]?(shot|capture)|bildschirmfoto|capture d.écran|captura de (pantalla|tela)"
    r"|schermata|schermafbeelding|zrzut ekranu|スクリーンショット|截屏|截图|스크린샷|снимок экрана",
    re.IGNORECASE,
)


def is_photo_name(name: str) -> bool:
    return _suffix(name) in _HANDLED


def is_media_name(name: str) -> bool:
    """Whether it is named like any picture, video or sound, handled or not."""
    return any(_suffix(name) in kinds for kinds in (_HANDLED, _UNHANDLED, _OTHER_MEDIA))


def is_raw_name(name: str) -> bool:
    return _HANDLED.get(_suffix(name)) == "RAW"


def may_have_raw_twin(name: str) -> bool:
    """Whether cameras write this format beside a RAW file. A TIFF or PNG there is an export."""
    return _HANDLED.get(_suffix(name)) in ("JPEG", "HEIC")


def source_among(photo_names: Iterable[str]) -> str:
    """Of photos with one stem, the one from which the others were most likely exported."""
    kinds = ["RAW", "HEIC", "TIFF", "PNG", "JPEG"]
    return min(photo_names, key=lambda name: kinds.index(_HANDLED[_suffix(name)]))


def unhandled_kind(name: str) -> str | None:
    """What a picture or video that dcmd does not handle is called: "video", "WebP" and so on."""
    return _UNHANDLED.get(_suffix(name))


def read_content(file: BinaryIO, name: str) -> Content:
    """Raises RefusedError for a file in no format that dcmd handles, or past a limit."""
    named, found = _HANDLED.get(_suffix(name), "JPEG"), _recognise(file)
    if named == "RAW" and found == "TIFF":
        found = "RAW"
    # Whatever has a RAW file's name is never written, so it cannot be handled as something else.
    if found not in _HANDLED.values() or (named == "RAW" and found != "RAW"):
        wanted = f"a {named}" + " file" * (named == "RAW")
        raise RefusedError(f"the file is {_described(found)}not {wanted}")
    try:
        content = Jpeg(file) if found == "JPEG" else _read_container(file, found)
    except RefusedError as refusal:
        if found == named:
            raise
        raise RefusedError(f"it is {_described(found)}despite its name, and {refusal}") from None
    if _SCREENSHOT_NAME.search(unicodedata.normalize("NFC", name)):
        content.protect(SCREENSHOT)
    return content


def _suffix(name: str) -> str:
    return "" if name.startswith(".") else PurePath(name).suffix.lower()


def _recognise(file: BinaryIO) -> str:
    file.seek(0)
    if not (start := file.read(32)):
        raise RefusedError("the file is empty")
    return next((kind for mark, kind in _SIGNATURES.items() if re.match(mark, start, re.S)), "")


def _described(kind: str) -> str:
    if kind == "video":
        return "a video, "
    return kind and f"{'an' if kind[0] in 'AEIOU' else 'a'} {kind} image, "


def _read_container(file: BinaryIO, kind: str) -> Content:
    from dcmd.formats.container import Container
    from dcmd.formats.extents import Reader
    from dcmd.formats.heif.content import Heif
    from dcmd.formats.png.content import Png
    from dcmd.formats.raw.content import Raw
    from dcmd.formats.raw.layouts import has_sensor_data
    from dcmd.formats.tiff.content import Tiff

    readers: dict[str, type[Container]] = {"HEIC": Heif, "PNG": Png, "RAW": Raw, "TIFF": Tiff}
    return readers["RAW" if kind == "TIFF" and has_sensor_data(Reader(file)) else kind](file)
