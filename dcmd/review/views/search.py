"""The search field. A photo must match every term of "dog beach july 2023..2024"."""

import calendar
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from dcmd.base.dates import period
from dcmd.base.errors import DcmdError
from dcmd.catalogue.records import Words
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
    """Of its keywords and subjects, and of the names of its folder and camera."""
    name: str


def by_month(question: Question) -> Listing:
    """The latest month first, and the photos without a date last."""
    terms = _folded(question.text).replace(",", " ").split()
    if len(terms) > _MOST_TERMS:
        raise DcmdError(f"a search may have {_MOST_TERMS} words at most")
    has_month = not _MONTHS.keys().isdisjoint(terms)
    tests = [_test_for(term, has_month) for term in terms]

    @lru_cache(maxsize=1024)
    def words_of(subjects: Words, keywords: Words, *names: str) -> frozenset[str]:
        return _words(" ".join([*subjects, *question.wording.words(subjects), *keywords, *names]))

    months = defaultdict(list)
    rows = question.rows("path", "taken", "subjects", "keywords", "camera") if tests else ()
    for photo_id, path, taken, subjects, keywords, camera in rows:
        *_, folder, name = f"/{os.fsdecode(path)}".split("/")
        words = words_of(subjects, keywords, folder, camera)
        entry = _Entry((taken or "")[:10], words, _folded(name))
        if all(test(entry) for test in tests):
            months[entry.day[:7]].append((taken or "", photo_id))
    return Listing(
        [
            Section(_title(month), [photo_id for _, photo_id in sorted(found)])
            for month, found in sorted(months.items(), reverse=True)
        ]
    )


def _test_for(term: str, has_month: bool) -> Callable[[_Entry], bool]:
    """A small number is a day only beside a month's name: "14 july", but "box 14"."""
    if has_month and re.fullmatch(r"\d\d?", term):
        return lambda entry: entry.day[8:] == term.zfill(2)
    words, month = _words(term), _MONTHS.get(term)
    is_part_of_name = not term.isalpha()  # "0123" finds IMG_0123, but "car" does not find Oscar.
    if span := re.fullmatch(rf"({_PERIOD})(?:\.\.({_PERIOD}))?", term):
        first, last = period(span[1]), period(span[2] or span[1]) + "~"  # "~" sorts last.
        digits = first.replace("-", "")
        # A scan has the date of its scanning or none, so a year in its folder's name counts too.
        return lambda entry: (
            term in entry.words
            or (first <= entry.day < last if entry.day else digits in entry.name)
        )
    return lambda entry: (
        entry.day[5:7] == month
        or bool(words and words <= entry.words)
        or (term in entry.name and (is_part_of_name or words <= _words(entry.name)))
    )


def _words(text: str) -> frozenset[str]:
    """Without a final s, so that "mountain" and "mountains" find each other."""
    return frozenset(word.removesuffix("s") for word in re.findall(r"[^\W_]+", _folded(text)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _title(month: str) -> str:
    return f"{calendar.month_name[int(month[5:])]} {month[:4]}" if month else "No date"
