"""Which files in a folder belong to one shot, by the naming rules of cameras and programs.

IMG_1.JPG, IMG_1.CR3, IMG_1.MOV and IMG_1.xmp are a family by their stem. IMG_1.CR3.xmp joins it
through the file that it describes.

A family is what is copied together, so its rules are generous. `process.companions` decides what
is edited together, and is strict.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

_SIDECAR = re.compile(r"\.(xmp|aae|json|xml|txt|pp3|arp|dop|on1|acr|cos|rrdata)$", re.I)
_APPLE_VARIANT = re.compile(r"^(img_)[eo](?=\d{4})")  # IMG_E0001 is edited, IMG_O0001 original.
_STEM = re.compile(
    r"(?P<pixel>pxl_\d+_[\d-]+)\..*"  # PXL_x.RAW-01.COVER.jpg goes with PXL_x.RAW-02.ORIGINAL.dng.
    r"|(?P<apple>img_[\d-]+)_?o\.aae"
    r"|(?P<live>.+)_hevc\.mov"  # A Live Photo's video, from iCloud.
    r"|(?P<sony>.*c\d{4}|.+_\d{4})m\d\d\.xml"  # C0001M01.XML describes C0001.MP4.
    r"|(?P<plain>.+)\.[^.]*",
    re.I | re.S,
)
_DARKTABLE_VERSION = re.compile(r"(.+)_\d\d+(\.[^.]+)\.xmp", re.I | re.S)
_TAKEOUT = re.compile(r"(?P<start>.+?)(?P<number>\(\d+\))?\.json", re.I | re.S)
_TAKEOUT_MEDIA = re.compile(r"(?P<stem>.+?)(?P<number>\(\d+\))?(?P<suffix>\.[^.]+)", re.S)
_TAKEOUT_WORDS = "supplemental-metadata"
_TAKEOUT_LENGTH = 46


@dataclass(frozen=True)
class Member:
    name: str
    stem: str
    rest: str
    """What follows the stem and a number, so that programs still pair the renamed files."""
    describes: "Member | None" = None

    @property
    def family(self) -> str:
        return family_of(self.stem)

    @property
    def is_sidecar(self) -> bool:
        return bool(_SIDECAR.search(self.name))

    def numbered(self, number: int) -> str:
        return self.name if number == 1 else f"{self.stem}-{number}{self.rest}"


class Families:
    def __init__(self, names: Iterable[str]) -> None:
        self.members: dict[str, list[Member]] = defaultdict(list)
        """By family."""
        self.by_name: dict[str, Member] = {}
        self._by_folded_name: dict[str, Member] = {}
        self._by_takeout_name: dict[tuple[str, str | None], Member] = {}
        # A file comes after any that it may describe.
        for name in sorted(names, key=lambda n: (bool(_SIDECAR.search(n)), len(n), n)):
            member = self._takeout_sidecar(name) or self._sidecar(name) or _by_stem(name)
            self.members[member.family].append(member)
            self.by_name[name] = self._by_folded_name[_folded(name)] = member
            if not member.is_sidecar and (media := _TAKEOUT_MEDIA.fullmatch(_folded(name))):
                unnumbered = (media["stem"] + media["suffix"])[:_TAKEOUT_LENGTH]
                self._by_takeout_name.setdefault((unnumbered, media["number"]), member)

    def _takeout_sidecar(self, name: str) -> Member | None:
        """Google names it NAME.supplemental-metadata, cut to 46 characters, or only NAME.

        The number of a repeated name comes last: IMG_1.jpg(1).json describes IMG_1(1).jpg.
        """
        if not (found := _TAKEOUT.fullmatch(_folded(name))):
            return None
        before, _, words = found["start"].rpartition(".")
        has_words = _TAKEOUT_WORDS.startswith(words)
        start, ending = (before, f".{words}.json") if has_words else (found["start"], ".json")
        media = self._by_takeout_name.get((start, found["number"]))
        return media and Member(name, media.stem, media.rest + ending, media)

    def _sidecar(self, name: str) -> Member | None:
        """Its name is another file's and more, as in IMG_1.CR3.xmp and IMG_1.CR3.out.pp3."""
        start = name
        while "." in (start := start.rpartition(".")[0]):
            if file := self._by_folded_name.get(_folded(start)):
                return Member(name, file.stem, file.rest + name[len(start) :], file)
        version = _DARKTABLE_VERSION.fullmatch(name)  # IMG_1_01.CR3.xmp
        if version and (file := self._by_folded_name.get(_folded(version[1] + version[2]))):
            return Member(name, version[1], name[len(version[1]) :], file)
        return None


def family_of(stem: str) -> str:
    return _APPLE_VARIANT.sub(r"\1", _folded(stem))


def families_claimed_by(name: str) -> set[str]:
    """IMG_1.CR3.xmp claims IMG_1 too, since it would describe any IMG_1.CR3 that came."""
    member = _by_stem(name)
    return {member.family, *[family_of(member.stem.rpartition(".")[0])] * member.is_sidecar}


def _by_stem(name: str) -> Member:
    found = _STEM.fullmatch(name)
    stem = next(filter(None, found.groups())) if found else name
    return Member(name, stem, name[len(stem) :])


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()
