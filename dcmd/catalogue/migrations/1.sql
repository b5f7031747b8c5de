CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT, volume TEXT NOT NULL, path BLOB NOT NULL,
    stamp TEXT NOT NULL, settings TEXT NOT NULL,
    picture BLOB NOT NULL, fingerprint BLOB NOT NULL, original BLOB NOT NULL,
    size INTEGER NOT NULL, width INTEGER NOT NULL, height INTEGER NOT NULL,
    orientation INTEGER NOT NULL, camera TEXT NOT NULL, camera_serial TEXT NOT NULL, taken TEXT,
    category TEXT, category_confidence REAL, best_turn INTEGER, confidence REAL,
    review INTEGER NOT NULL, reviewed INTEGER NOT NULL, skipped INTEGER NOT NULL, reason TEXT,
    turned INTEGER NOT NULL, keyword TEXT, edit INTEGER, sketch BLOB, scene BLOB,
    UNIQUE (volume, path)
);
CREATE INDEX photos_by_picture ON photos (picture, fingerprint);
CREATE INDEX photos_by_state ON photos (review, turned, reviewed, keyword, volume);
CREATE INDEX photos_for_review ON photos (
    volume, path, review, reviewed, turned, category, picture
);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY, parent INTEGER, fingerprint BLOB NOT NULL,
    checksum INTEGER NOT NULL, turned INTEGER NOT NULL, keyword TEXT,
    method TEXT NOT NULL, undo BLOB NOT NULL
);
CREATE INDEX edits_by_fingerprint ON edits (fingerprint);
CREATE TABLE choices (
    picture BLOB PRIMARY KEY, leave_keywords INTEGER NOT NULL,
    leave_pixels INTEGER NOT NULL, category TEXT
);
CREATE TABLE examples (
    picture BLOB PRIMARY KEY, image BLOB NOT NULL, is_upright INTEGER NOT NULL, category TEXT
);
CREATE TABLE blur (picture BLOB PRIMARY KEY, score REAL) WITHOUT ROWID;
CREATE TABLE cameras_with_sensor (camera TEXT PRIMARY KEY);
