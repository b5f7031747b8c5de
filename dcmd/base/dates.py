"""Dates that people type, and those in the names of photos that have lost their EXIF."""

import re
from contextlib import suppress
from datetime import date, datetime

from dcmd.base.errors import DcmdError

_DAY = r"(19[5-9]\d|20[0-4]\d)([-_.]?)(\d\d)\2(\d\d)"
_TIME = r"(\d\d|\d(?=\.))([-_.:]?)(\d\d)\6(\d\d)(?:\d{3})?(?:\s?([AP])M)?"
_DATED = re.compile(rf"(?<!\d){_DAY}(?:(?:[-_T ]| at )?{_TIME})?(?!\d)", re.IGNORECASE)
_HASH = re.compile(r"(?i)[\da-f]{8}-[\da-f]{4}-[-\da-f]{22}|(?=\d*[a-f])[\da-f]{16,}")


def date_in_name(name: str) -> date | None:
    """A day, as in IMG-20240714-WA0001.jpg, or a `datetime`, as in IMG_20240714_153000.jpg."""
    for found in _DATED.finditer(_HASH.sub("", name)):
        year, _, month, day, hour, _, minute, second, half = found.groups()
        try:
            named = date(int(year), int(month), int(day))
        except ValueError:
            continue
        if hour and max(int(minute), int(second)) < 60 and int(hour) < 24:
            hours = int(hour) % 12 + 12 * (half.upper() == "P") if half else int(hour)
            return datetime(named.year, named.month, named.day, hours, int(minute), int(second))
        return named
    return None


def period(text: str) -> str:
    """A year, month or day as the start of an ISO date. With dots, the year may come last."""
    parts = re.split(r"[-/.:]", text)
    if re.fullmatch(r"(\d\d?\.){1,2}\d{4}", text):
        parts.reverse()
    with suppress(ValueError, OverflowError):
        year, month, day = (*map(int, parts), *[1] * (3 - len(parts)))
        if year >= 1000:
            return date(year, month, day).isoformat()[: 1 + 3 * len(parts)]
    raise DcmdError(f"{text} is not a date such as 2024, 2024-07 or 2024-07-14")
