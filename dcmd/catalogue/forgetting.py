"""Dropping what is known of photos. Callers hold a transaction."""

from dcmd.catalogue.database import SHOWS_SOURCE, Catalogue
from dcmd.catalogue.records import Photo, Picture

_NEEDED_RECORDS = """
    WITH RECURSIVE needed (id) AS (
        SELECT ifnull(pending_undo, undo) FROM photos WHERE {photos}
        UNION SELECT parent FROM undo_records JOIN needed USING (id)
    )
    SELECT id FROM needed WHERE id NOT NULL
"""


def start_over(catalogue: Catalogue, photo: Photo, picture: Picture) -> None:
    """Drop all conclusions about a photo and all verdicts on its picture, but no undo record."""
    _drop_verdicts(catalogue, picture.source_hash)
    reopen = "UPDATE photos SET reviewed = 0, has_own_verdict = 0, settings = ''"
    catalogue.connection.run(f"{reopen} WHERE {SHOWS_SOURCE}", picture.source_hash)
    records = catalogue.undo_records_of(picture.source_hash, photo.content_hash)
    # Without a record, an edited file would look like a copy that someone has changed since.
    if photo.undo or any(record.original_hash != photo.content_hash for record in records):
        facts = {name: getattr(photo, name) for name in _FACTS_OF_THE_FILE}
        catalogue.save(Photo(**facts))
        if picture.source_hash != picture.picture_hash:
            catalogue.save(picture)
    else:
        catalogue.delete(photo)


def drop(catalogue: Catalogue, photo: Photo) -> None:
    """Drop a photo, and whatever no remaining photo of its picture needs."""
    source_hash = catalogue.picture(photo.picture_hash).source_hash
    run = catalogue.connection.run
    catalogue.delete(photo)
    needed = _NEEDED_RECORDS.format(photos=SHOWS_SOURCE)
    run(f"DELETE FROM undo_records WHERE source_hash = ?1 AND id NOT IN ({needed})", source_hash)
    if not catalogue.copies_of(source_hash):
        _drop_verdicts(catalogue, source_hash)
        run(f"DELETE FROM blur WHERE {SHOWS_SOURCE}", source_hash)
        run("DELETE FROM pictures WHERE source_hash = ?", source_hash)


def purge(catalogue: Catalogue) -> None:
    """Empty SQLite's log, which still holds what was dropped. Call it outside a transaction."""
    catalogue.connection.run("PRAGMA wal_checkpoint(TRUNCATE)")


def _drop_verdicts(catalogue: Catalogue, source_hash: bytes) -> None:
    for table in "turn_verdicts", "keyword_verdicts":
        catalogue.connection.run(f"DELETE FROM {table} WHERE source_hash = ?", source_hash)
    catalogue.forget_examples_of(source_hash)


_FACTS_OF_THE_FILE = (
    *("volume", "path", "mount", "inode", "mtime_ns", "picture_hash", "content_hash"),
    *("original_hash", "original_mtime_ns", "size", "width", "height", "orientation", "camera"),
    *("camera_serial", "taken", "utc_offset", "sketch", "turned", "presumed_turn", "keywords"),
    *("undo", "id"),
)
