"""Where a copy goes: its folder by the template, and a number if its name is taken."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from posixpath import basename, dirname, join

from dcmd.disk.volumes import FAT_TYPES
from dcmd.formats.interface import Facts
from dcmd.formats.registry import is_photo_name
from dcmd.ingest.copies import Found, content_of
from dcmd.ingest.destination import Destination
from dcmd.ingest.families import Member, families_claimed_by, family_of
from dcmd.ingest.medium import Original

OTHER_FILES = "Other files"
"""Holds whatever belongs to no photo, video or sound, in the folders that it had."""

_NUMBER = re.compile(r"-\d+")
_NOT_ON_FAT = re.compile(r'[\x00-\x1f"*:<>?\\|\udc80-\udcff]')
_LIKE_FAT = {*FAT_TYPES, "cifs", "fuseblk", "ntfs3", "smb3"}
_LIKE_WORK_FILE = re.compile(r"^(?=\.dcmd|DCMD1-~)")
"""Recovery would delete a copy with such a name."""


@dataclass
class Home:
    """Where a family is."""

    first_folder: str
    """The record's name for the place, which stays when someone moves the files."""
    number: int
    folder: str
    spare: int | None = None
    """The number for those of its files that have changed since their first copy."""
    given: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, found: Found) -> "Home":
        return cls(found.entry.home, found.entry.number, dirname(found.path))

    @property
    def place(self) -> tuple[str, int]:
        """`Entry.home` and `Entry.number`."""
        return self.first_folder, self.number


def dated_folder(template: str, original: Original, facts: Facts | None) -> str:
    day = (facts and facts.taken) or _file_time(original)
    fields = {
        "year": f"{day.year:04}",
        "month": f"{day.month:02}",
        "day": f"{day.day:02}",
        "date": day.date().isoformat(),
        "camera": (facts and facts.camera) or "Unknown camera",
        "folder": basename(original.folder),
    }
    plain = {key: _NOT_ON_FAT.sub("_", text.replace("/", "_"))[:60] for key, text in fields.items()}
    parts = (part.strip(". ") for part in template.format_map(plain).split("/"))
    return "/".join(filter(None, parts))


def other_files_folder(original: Original) -> str:
    """Hidden folders become visible, or a search for leftovers would not enter them."""
    parts = (_NOT_ON_FAT.sub("_", part).strip(". ") for part in original.folder.split("/"))
    return join(OTHER_FILES, *filter(None, parts))


def _file_time(original: Original) -> datetime:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(original.mtime_ns // 10**9)
    return datetime(1970, 1, 1)


class Names:
    """The names in one folder of the destination. Number 1 stands for a file's own name."""

    def __init__(self, destination: Destination, folder: str) -> None:
        self._destination, self._folder = destination, folder
        self._families: dict[str, str] = {}
        """Each family that is here or on its way, with the name of one of its files."""
        self._last_number: dict[str, int] = {}
        self._unrecorded: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        """By size, and by name without numbers."""
        with suppress(FileNotFoundError), os.scandir(destination.root / folder) as entries:
            for entry in entries:
                for family in families_claimed_by(entry.name):
                    self._claim(family, entry.name)
                if entry.is_file(follow_symlinks=False) and not self._is_recorded(entry.name):
                    key = entry.stat().st_size, _NUMBER.sub("", entry.name)
                    self._unrecorded[key].append(entry.name)

    def lookalikes(self, member: Member, size: int, home: Home | None) -> Iterator[tuple[str, int]]:
        """Yield the path and number of each file that may be a copy which the record lacks."""
        stays_home = home and not os.path.lexists(self._path(self._name(member, home.number)))
        start, end = len(self._safe(member.stem)) + 1, -len(member.rest) or None
        for name in self._unrecorded.get((size, _NUMBER.sub("", self._safe(member.name))), ()):
            digits = name[start:end]
            number = int(digits) if digits.isdecimal() else 1
            is_named_so = name == self._name(member, number) and not self._is_recorded(name)
            if is_named_so and not (stays_home and member.is_sidecar):
                yield join(self._folder, name), number

    def new_home(self, family: Collection[Member], facts: Facts | None) -> Home:
        is_twin = facts and self._holds_shot(family, facts)
        number = 1 if is_twin else self._unused_number(family)
        return Home(self._folder, number, self._folder)

    def give(self, member: Member, family: Collection[Member], home: Home, own: set[str]) -> str:
        """Return a free path for one file. It may be one of `own`, the paths it had before."""

        def is_free(number: int) -> bool:
            name = self._name(member, number)
            is_reserved = self._is_recorded(name) and join(self._folder, name) not in own
            return not (is_reserved or name.lower() in home.given or self._exists(name))

        if not is_free(number := home.number):
            if not (home.spare and is_free(home.spare)):
                home.spare = self._unused_number(family)
            number = home.spare
        name = self._name(member, number)
        home.given.add(name.lower())
        self._claim(self._family(member, number), name)
        return join(self._folder, name)

    def _unused_number(self, family: Collection[Member]) -> int:
        """A name stays taken after its copy is deleted, so that it means one file for good."""

        def is_unused(member: Member, number: int) -> bool:
            is_claimed = self._family(member, number) in self._families
            return not (is_claimed or self._is_taken(self._name(member, number)))

        key = next(iter(family)).family
        numbers = count(self._last_number.get(key, 1))
        number = next(n for n in numbers if all(is_unused(member, n) for member in family))
        if number > 1:
            self._last_number[key] = number
        return number

    def _holds_shot(self, family: Collection[Member], facts: Facts) -> bool:
        """Whether the same shot is here in another format, as from a camera's second card."""
        other = self._families.get(next(iter(family)).family)
        names = (self._name(member, 1) for member in family)
        if not (other and facts.taken) or any(map(self._is_taken, names)):
            return False
        with suppress(OSError), open(self._path(other), "rb") as file:  # noqa: PTH123
            if content := content_of(file, other):
                return (content.facts.taken, content.facts.camera) == (facts.taken, facts.camera)
        return False

    def _claim(self, family: str, name: str) -> None:
        if family not in self._families or is_photo_name(name):
            self._families[family] = name

    def _family(self, member: Member, number: int) -> str:
        return family_of(self._safe(member.stem) + f"-{number}" * (number > 1))

    def _name(self, member: Member, number: int) -> str:
        return self._safe(member.numbered(number))

    def _safe(self, name: str) -> str:
        name = _LIKE_WORK_FILE.sub("_", name)
        return _NOT_ON_FAT.sub("_", name) if self._destination.fstype in _LIKE_FAT else name

    def _path(self, name: str) -> str:
        return join(self._destination.root, self._folder, name)

    def _is_taken(self, name: str) -> bool:
        return self._exists(name) or self._is_recorded(name)

    def _exists(self, name: str) -> bool:
        return os.path.lexists(self._path(name))

    def _is_recorded(self, name: str) -> bool:
        return bool(self._destination.record.at(join(self._folder, name)))
