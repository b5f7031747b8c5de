"""The search field. A photo must match every term of "dog beach july 2023..2024"."""

import calendar
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from dcmd.base.errors import DcmdError
from dcmd.review.views.listing import Listing, Question, Section

_MOST_TERMS = 20
_YEAR = r"(?:18|19|20)\d\d"
_PERIOD = rf"{_YEAR}(?:[-/.:]\d\d?){{0,2}}|(?:\d\d?\.){{1,2}}{_YEAR}"
_MONTHS = {
    name.casefold(): f"{number:02}"
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
}


class _Entry(NamedTuple):
    day: str
    """As in 2024-07-14, or empty."""
    words: frozenset[str]
    """Of its keywords and subjects, and of its folder's name."""
    name: str


def by_month(question: Question) -> Listing:
    """The latest month first, and the photos without a date last."""
    terms = _folded(question.text).replace(",", " ").split()
    if len(terms) > _MOST_TERMS:
        raise DcmdError(f"a search may have {_MOST_TERMS} words at most")
    tests = list(map(_test_for, terms))

    @lru_cache(maxsize=1024)
    def words_of(
        subjects: tuple[str, ...], keywords: tuple[str, ...], folder: str
    ) -> frozenset[str]:
        labels = filter(None, map(question.wording.listed_as, subjects))
        return _words(" ".join([*labels, *keywords, folder]))

    months = defaultdict(list)
    rows = question.rows("path", "taken", "subjects", "keywords") if tests else ()
    for photo_id, path, taken, subjects, keywords in rows:
        *_, folder, name = f"/{os.fsdecode(path)}".split("/")
        entry = _Entry((taken or "")[:10], words_of(subjects, keywords, folder), _folded(name))
        if all(test(entry) for test in tests):
            months[entry.day[:7]].append((taken or "", photo_id))
    return Listing(
        [
            Section(_title(month), [photo_id for _, photo_id in sorted(found)])
            for month, found in sorted(months.items(), reverse=True)
        ]
    )


def _test_for(term: str) -> Callable[[_Entry], bool]:
    if span := re.fullmatch(rf"({_PERIOD})(?:\.\.({_PERIOD}))?", term):
        first, last = _period(span[1]), _period(span[2] or span[1]) + "~"  # "~" sorts last.
        digits = first.replace("-", "")
        return lambda entry: first <= entry.day < last if entry.day else digits in entry.name
    if re.fullmatch(r"\d\d?", term):
        return lambda entry: entry.day[8:] == term.zfill(2)
    words, month = _words(term), _MONTHS.get(term)
    is_part_of_name = not term.isalpha()  # "0123" finds IMG_0123, but "car" does not find Oscar.
    return lambda entry: (
        entry.day[5:7] == month
        or bool(words and words <= entry.words)
        or (term in entry.name and (is_part_of_name or words <= _words(entry.name)))
    )


def _period(text: str) -> str:
    """A year, month or day as the start of an ISO date. With dots, the year may come last."""
    parts = [int(part) for part in re.split(r"[-/.:]", text)]
    parts = parts if parts[0] > 99 else parts[::-1]
    year, month, day = (*parts, 1, 1)[:3]
    try:
        return date(year, month, day).isoformat()[: 1 + 3 * len(parts)]
    except ValueError:
        raise DcmdError(f"{text} is not a date such as 2024, 2024-07 or 2024-07-14") from None


def _words(text: str) -> frozenset[str]:
    """Without a final s, so that "mountain" and "mountains" find each other."""
    return frozenset(word.removesuffix("s") for word in re.findall(r"[^\W_]+", _folded(text)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _title(month: str) -> str:
    return f"{calendar.month_name[int(month[5:])]} {month[:4]}" if month else "No date"
