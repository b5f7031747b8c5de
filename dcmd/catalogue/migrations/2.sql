-- Version 1 kept one "choice" for a picture, which mixed people's verdicts on the turn and on the
-- category with dcmd's own inferences. This step tells them apart by the traces that each left.

ALTER TABLE photos RENAME TO old_photos;
ALTER TABLE edits RENAME TO undo_records;
ALTER TABLE examples RENAME COLUMN picture TO picture_hash;
ALTER TABLE blur RENAME COLUMN picture TO picture_hash;
ALTER TABLE blur ADD COLUMN is_outdated BOOLEAN NOT NULL DEFAULT 1;
DROP TABLE cameras_with_sensor;

CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, volume TEXT NOT NULL, path BLOB NOT NULL,
    mount BLOB NOT NULL DEFAULT x'', inode TEXT NOT NULL DEFAULT '', mtime_ns INTEGER NOT NULL,
    stamp TEXT NOT NULL, settings TEXT NOT NULL,
    picture_hash BLOB NOT NULL, content_hash BLOB NOT NULL, whole_picture_hash BLOB,
    original_hash BLOB NOT NULL, original_mtime_ns INTEGER,
    size INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
    orientation INTEGER NOT NULL, camera TEXT NOT NULL, camera_serial TEXT NOT NULL,
    taken TEXT, utc_offset INTEGER,
    model TEXT NOT NULL, category TEXT, category_confidence REAL, subjects WORDS NOT NULL,
    best_turn INTEGER, confidence REAL,
    review BOOLEAN NOT NULL, doubt REAL NOT NULL,
    suggested_turn INTEGER NOT NULL, suggestion_chance REAL NOT NULL,
    reviewed BOOLEAN NOT NULL, has_own_verdict BOOLEAN NOT NULL DEFAULT 0,
    skipped BOOLEAN NOT NULL, reason TEXT,
    turned INTEGER NOT NULL, presumed_turn INTEGER NOT NULL DEFAULT 0, keywords WORDS NOT NULL,
    undo INTEGER, written_stamp TEXT NOT NULL DEFAULT '', pending_undo INTEGER,
    outside_turn TEXT, removed_keywords WORDS NOT NULL DEFAULT '[]',
    scene_model TEXT NOT NULL DEFAULT 'release 1', scene BLOB, sketch BLOB, glance BLOB,
    UNIQUE (volume, path)
);
INSERT INTO photos (
    id, volume, path, mtime_ns, stamp, settings, picture_hash, content_hash, original_hash,
    size, width, height, orientation, camera, camera_serial, taken,
    model, category, category_confidence, subjects, best_turn, confidence,
    review, doubt, suggested_turn, suggestion_chance, reviewed, skipped, reason,
    turned, keywords, undo, scene, sketch
)
SELECT
    id, volume, path,
    -- A stamp is the size, 0 or 128 for the mode, the mtime and the ctime.
    CAST(substr(stamp, length(size) + iif(stamp LIKE size || ' 0 %', 4, 6)) AS INTEGER),
    stamp, settings, picture, fingerprint, original,
    size, width, height, orientation, camera, camera_serial, taken,
    'release 1', category, category_confidence,
    iif(keyword IS NULL, '[]', json_array(keyword)), best_turn, confidence,
    review, iif(review, ifnull(confidence, 0), 0), iif(review, ifnull(best_turn, 0), 0),
    iif(review, ifnull(confidence, 0), 0),
    reviewed, skipped, reason,
    turned, iif(keyword IS NULL, '[]', json_array(keyword)), edit, scene, sketch
FROM old_photos;
DROP TABLE old_photos;
CREATE INDEX photos_by_picture ON photos (picture_hash);
CREATE INDEX photos_for_totals ON photos (review, turned, keywords);
CREATE INDEX photos_for_review ON photos (
    volume, path, review, reviewed, turned, doubt, category, subjects, picture_hash
);

-- In place, since a record of rotated pixels may hold a whole picture.
DROP INDEX edits_by_fingerprint;
ALTER TABLE undo_records RENAME COLUMN fingerprint TO content_hash;
ALTER TABLE undo_records RENAME COLUMN undo TO recipe;
ALTER TABLE undo_records ADD COLUMN checksum_limit INTEGER;
ALTER TABLE undo_records ADD COLUMN sidecar TEXT NOT NULL DEFAULT '';
ALTER TABLE undo_records ADD COLUMN keywords WORDS NOT NULL DEFAULT '[]';
ALTER TABLE undo_records ADD COLUMN is_turn_verdict BOOLEAN NOT NULL DEFAULT 0;
ALTER TABLE undo_records ADD COLUMN chosen_category TEXT;
ALTER TABLE undo_records ADD COLUMN written_ns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE undo_records ADD COLUMN source_hash BLOB;
ALTER TABLE undo_records ADD COLUMN original_hash BLOB;
ALTER TABLE undo_records ADD COLUMN original_orientation INTEGER;
UPDATE undo_records SET keywords = json_array(keyword) WHERE keyword NOT NULL;
ALTER TABLE undo_records DROP COLUMN keyword;
WITH RECURSIVE chain (record, photo) AS (
    SELECT undo, id FROM photos WHERE undo NOT NULL
    UNION
    SELECT parent, photo FROM chain JOIN undo_records ON id = record WHERE parent NOT NULL
)
UPDATE undo_records SET
    source_hash = photos.picture_hash,
    original_hash = photos.original_hash,
    original_orientation = compose(photos.orientation, -photos.turned)
FROM chain JOIN photos ON photos.id = chain.photo
WHERE undo_records.id = chain.record;
CREATE INDEX undo_records_by_content ON undo_records (content_hash);
CREATE INDEX undo_records_by_source ON undo_records (source_hash);

CREATE TABLE pictures (
    picture_hash BLOB PRIMARY KEY, source_hash BLOB NOT NULL, source_orientation INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX pictures_by_source ON pictures (source_hash);

CREATE TABLE keyword_verdicts (source_hash BLOB PRIMARY KEY, category TEXT) WITHOUT ROWID;
INSERT INTO keyword_verdicts
SELECT picture, iif(leave_keywords, NULL, category) FROM choices
WHERE leave_keywords OR category NOT NULL;
UPDATE photos SET category = NULL, category_confidence = NULL
WHERE undo IS NULL AND picture_hash IN (SELECT picture FROM choices WHERE leave_pixels);

CREATE TABLE turn_verdicts (source_hash BLOB PRIMARY KEY, upright INTEGER) WITHOUT ROWID;
-- A person has said which way is up, and the file is as they left it.
INSERT INTO turn_verdicts
SELECT picture_hash, min(orientation) FROM photos JOIN choices ON picture = picture_hash
WHERE reviewed AND NOT leave_pixels AND (
    turned OR picture_hash IN (SELECT picture_hash FROM examples WHERE is_upright) AND (
        content_hash = original_hash OR content_hash IN (SELECT content_hash FROM undo_records)
    )
)
GROUP BY picture_hash HAVING min(orientation) = max(orientation);
UPDATE photos SET has_own_verdict = 1
WHERE reviewed AND picture_hash IN (SELECT source_hash FROM turn_verdicts);
-- A person has undone or turned it, but which way is up is not on record.
INSERT OR IGNORE INTO turn_verdicts
SELECT picture, NULL FROM choices
WHERE leave_pixels
    OR picture IN (SELECT picture_hash FROM photos WHERE reviewed)
    OR picture IN (SELECT picture_hash FROM examples WHERE is_upright)
    OR category IS NULL AND picture NOT IN (SELECT picture_hash FROM photos);
-- Any other bare choice came from an original that was put back, or from a refused change.
UPDATE photos SET
    outside_turn = 'back', review = 1, suggested_turn = ifnull(best_turn, 0),
    reason = 'not turned: dcmd turned it before, and someone may have turned it back'
WHERE NOT turned AND best_turn AND picture_hash IN (
    SELECT picture FROM choices WHERE category IS NULL AND NOT leave_keywords
    EXCEPT SELECT source_hash FROM turn_verdicts
);
-- Copies have yet to get a verdict, and a choice of category has hidden doubts about the turn.
UPDATE photos SET settings = '' WHERE NOT reviewed AND picture_hash IN (SELECT picture FROM choices);
DROP TABLE choices;
