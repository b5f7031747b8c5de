"""Labelled upright photos, from a CSV or from a folder per category."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from dcmd.base.errors import DcmdError
from dcmd.base.images import Image
from dcmd.vision.evidence import CATEGORIES

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}
LONG_SIDE = 352  # No model looks at more.
_HAS_UP = {"1": True, "0": False, "": None}


@dataclass(frozen=True)
class Photo:
    path: Path
    categories: tuple[str, ...]
    """Any of these is right and the first is best. Empty where unknown."""
    has_up: bool | None
    """None where nobody has looked."""
    labelled_by: str = ""

    @property
    def source(self) -> str:
        return self.path.parent.name

    def load(self) -> Image:
        image = cv2.imdecode(np.fromfile(self.path, np.uint8), cv2.IMREAD_COLOR)
        if image is None:
            raise DcmdError(f"{self.path} is not a picture that OpenCV can read")
        if (scale := LONG_SIDE / max(image.shape)) < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return cast(Image, image)


def read_photos(path: Path) -> list[Photo]:
    photos = _read_folders(path) if path.is_dir() else _read_csv(path)
    if not photos:
        raise DcmdError(f"{path} has no photos")
    return photos


def hold_out(photos: Sequence[Photo], sources: Collection[str]) -> tuple[list[Photo], list[Photo]]:
    """Split into photos to fit and photos to validate on: whole sources, or else every tenth."""
    if unknown := set(sources) - {photo.source for photo in photos}:
        raise DcmdError(f"no photos in a folder named {', '.join(sorted(unknown))}")
    held = [photo.source in sources if sources else i % 10 == 0 for i, photo in enumerate(photos)]
    return (
        [photo for photo, is_held in zip(photos, held, strict=True) if not is_held],
        [photo for photo, is_held in zip(photos, held, strict=True) if is_held],
    )


def _read_folders(root: Path) -> list[Photo]:
    return [
        Photo(path, _categories(folder.name, str(folder)), has_up=True)
        for folder in sorted(root.iterdir())
        if folder.is_dir() and not folder.name.startswith(".")
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
    ]


def _read_csv(manifest: Path) -> list[Photo]:
    try:
        with manifest.open(newline="", encoding="utf-8-sig") as lines:
            rows = csv.DictReader(lines, restval="", skipinitialspace=True)
            rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
            if not {"path", "categories"} <= set(rows.fieldnames):
                raise DcmdError(f"{manifest}: line 1 must name the columns path,categories")
            return [
                _photo(row, manifest.parent, f"{manifest}, line {rows.line_num}")
                for row in rows
                if row["path"].strip()
            ]
    except (UnicodeDecodeError, csv.Error) as error:
        raise DcmdError(f"{manifest} is not a CSV file in UTF-8: {error}") from error


def _photo(row: dict[str, str], folder: Path, where: str) -> Photo:
    path = folder / row["path"].strip()
    if not path.is_file():
        raise DcmdError(f"{where}: no such file: {path}")
    has_up = row.get("has_up", "1").strip()
    if has_up not in _HAS_UP:
        raise DcmdError(f"{where}: has_up must be 1, 0 or empty, not {has_up!r}")
    categories = _categories(row["categories"], where)
    return Photo(path, categories, _HAS_UP[has_up], row.get("labelled_by", "").strip())


def _categories(text: str, where: str) -> tuple[str, ...]:
    names = tuple(name.strip().lower() for name in text.split("|") if name.strip())
    for name in names:
        if name not in CATEGORIES:
            raise DcmdError(f"{where}: {name!r} is not one of {', '.join(CATEGORIES)}")
    return names
