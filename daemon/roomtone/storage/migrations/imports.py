"""Format 2: imported stays, and marks."""

# Each substring of four characters of the row's search key, and the shorter ones at its end.
_SELECT_TERMS = """SELECT term FROM (WITH RECURSIVE positions (i) AS (
        SELECT 1 UNION ALL SELECT i + 1 FROM positions WHERE i < length({row}.search_key))
        SELECT DISTINCT substr({row}.search_key, i, 4) AS term FROM positions)"""

STATEMENTS = (
    """CREATE TABLE stays (
    -- Imported evidence of where the user was, in Unix time. It applies to every source.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,                 -- track or event
    start REAL NOT NULL,
    end REAL NOT NULL,
    place_id INTEGER NOT NULL REFERENCES places (id),
    latitude REAL,
    longitude REAL,
    location TEXT NOT NULL,             -- event: its location, in lower case
    series TEXT NOT NULL,               -- event: a hash of its UID
    suggested_name TEXT,
    is_active INTEGER NOT NULL DEFAULT 1,  -- 0 if its import was undone
    is_removed INTEGER NOT NULL DEFAULT 0  -- 1 if a later import moved or cancelled the event
)""",
    "CREATE INDEX stays_start ON stays (start)",
    "CREATE INDEX stays_length ON stays (end - start)",
    "CREATE INDEX stays_place ON stays (place_id)",
    "CREATE INDEX stays_position ON stays (place_id) WHERE latitude IS NOT NULL",
    "CREATE INDEX stays_suggestion ON stays (place_id) WHERE suggested_name IS NOT NULL",
    """CREATE TABLE imported_files (
    -- A watched directory imports each content once, so that an undo lasts.
    sha256 TEXT PRIMARY KEY
) WITHOUT ROWID""",
    """CREATE TABLE marks (
    -- Bookmarks. One that was made in a recording moves when that is redated.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    note TEXT NOT NULL,
    search_key TEXT NOT NULL,           -- the note in lower case, without accents
    recording_id INTEGER REFERENCES recordings (id) ON DELETE SET NULL,
    offset REAL,
    is_active INTEGER NOT NULL DEFAULT 1,  -- 0 if it was undone
    is_removed INTEGER NOT NULL DEFAULT 0
)""",
    "CREATE INDEX marks_time ON marks (time)",
    "CREATE INDEX marks_recording ON marks (recording_id)",
    # FTS5 keeps deleted terms on disk before SQLite 3.42, which `forget` must not allow.
    """CREATE TABLE mark_terms (
    -- Derived: the search index of the notes.
    term TEXT NOT NULL,
    mark_id INTEGER NOT NULL,
    PRIMARY KEY (term, mark_id)
) WITHOUT ROWID""",
    f"""CREATE TRIGGER mark_added AFTER INSERT ON marks BEGIN
    INSERT INTO mark_terms SELECT term, new.id FROM ({_SELECT_TERMS.format(row="new")});
END""",
    f"""CREATE TRIGGER mark_deleted AFTER DELETE ON marks BEGIN
    DELETE FROM mark_terms WHERE mark_id = old.id AND term IN ({_SELECT_TERMS.format(row="old")});
END""",
    """CREATE TRIGGER marks_moved AFTER UPDATE OF origin ON recordings
    WHEN new.origin IS NOT NULL AND new.origin IS NOT old.origin BEGIN
    UPDATE marks SET time = new.origin + offset WHERE recording_id = new.id;
END""",
)
