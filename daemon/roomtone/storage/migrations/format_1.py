"""Format 1: the first tables, indexes, triggers and views."""

# The comments are stored with the tables, so `.schema` in the sqlite3 shell explains them.
_PRIMARY_TABLES = (
    """CREATE TABLE recordings (
    -- An unbroken run of a microphone, or the content of an uploaded file.
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    origin REAL,                        -- Unix time of its start; NULL if undated
    origin_from TEXT NOT NULL DEFAULT '',
    origin_raw TEXT NOT NULL DEFAULT '',
    seconds REAL NOT NULL DEFAULT 0,    -- where its last frame ends
    frames INTEGER NOT NULL DEFAULT 0,
    has_holes INTEGER NOT NULL DEFAULT 0,
    updated REAL NOT NULL,              -- when its newest frame was committed
    boot TEXT NOT NULL DEFAULT '',      -- microphone: recordings that share a clock
    booted REAL NOT NULL DEFAULT 0,
    gap_cause TEXT NOT NULL DEFAULT '', -- microphone: the cause of the gap before it
    series TEXT NOT NULL DEFAULT '',    -- upload: parts with the same start time
    part INTEGER NOT NULL DEFAULT 0,
    stamp REAL,                         -- upload: the start that the file itself gives
    -- A source's dated recordings share a timeline in Unix time.
    -- An undated one has its own, in seconds from its start.
    timeline TEXT AS (iif(origin IS NULL, 'undated:' || key, 'source:' || source)),
    start REAL AS (coalesce(origin, 0))
)""",
    "CREATE INDEX recordings_timeline ON recordings (timeline, start)",
    "CREATE INDEX recordings_length ON recordings (seconds)",
    "CREATE INDEX recordings_boot ON recordings (boot, booted) WHERE boot != ''",
    "CREATE INDEX recordings_series ON recordings (series) WHERE series != ''",
    """CREATE TABLE frames (
    recording_id INTEGER NOT NULL REFERENCES recordings (id),
    offset REAL NOT NULL,
    seconds NUMERIC NOT NULL,           -- 60 takes one byte, so two rows fit in a page
    features BLOB NOT NULL,
    UNIQUE (recording_id, offset)
)""",
    """CREATE TABLE uploads (
    path TEXT NOT NULL,
    recording_id INTEGER NOT NULL REFERENCES recordings (id),
    state TEXT NOT NULL,                -- reading, done, partial, duplicate or failed
    seconds REAL NOT NULL,
    reason TEXT NOT NULL,
    local INTEGER NOT NULL,             -- 0 if the path is on another recorder
    UNIQUE (recording_id, path)
)""",
    "CREATE INDEX uploads_path ON uploads (path)",
    """CREATE TABLE places (
    id INTEGER PRIMARY KEY,
    name TEXT UNIQUE,
    visits INTEGER NOT NULL DEFAULT 0,  -- kept by triggers on episodes
    seconds REAL NOT NULL DEFAULT 0,
    label TEXT AS (coalesce(name, 'place ' || id))
)""",
    """CREATE TABLE corrections (
    -- The user's edits. Each is tied to a recording, and moves when that is redated.
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,                 -- add or remove a boundary; place an episode
    recording_id INTEGER NOT NULL REFERENCES recordings (id),
    timeline TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    place_id INTEGER REFERENCES places (id)
)""",
    "CREATE INDEX corrections_timeline ON corrections (timeline, end)",
    "CREATE INDEX corrections_place ON corrections (place_id)",
    """CREATE TABLE forgotten (
    -- Frames that arrive for these spans are dropped.
    recording_id INTEGER REFERENCES recordings (id),
    start REAL NOT NULL,                -- an offset into that recording, or else Unix time
    end REAL NOT NULL,
    source TEXT                         -- NULL for every source
)""",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "INSERT INTO settings VALUES ('revision', 0)",
)

_DERIVED_TABLES = (
    """CREATE TABLE stretches (
    -- Detector runs: consecutive frames with no gap over five minutes.
    id INTEGER PRIMARY KEY,
    timeline TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    last_frame REAL NOT NULL
)""",
    "CREATE INDEX stretches_timeline ON stretches (timeline, start)",
    """CREATE TABLE checkpoints (
    -- Detector state, so that a restart or a recent change need not reprocess a whole run.
    stretch_id INTEGER NOT NULL REFERENCES stretches (id) ON DELETE CASCADE,
    timeline TEXT NOT NULL,
    last_frame REAL NOT NULL,
    covered REAL NOT NULL,
    end REAL NOT NULL,
    settled REAL NOT NULL,              -- the last confirmed boundary; none was provisional
    detector BLOB NOT NULL
)""",
    "CREATE INDEX checkpoints_stretch ON checkpoints (stretch_id, end)",
    """CREATE TABLE boundaries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording_id INTEGER NOT NULL REFERENCES recordings (id),
    timeline TEXT NOT NULL,
    start REAL NOT NULL,                -- when the new place began
    state TEXT NOT NULL,                -- provisional, confirmed or withdrawn
    verdict TEXT,                       -- the state before corrections; NULL if the user added it
    score REAL,
    event INTEGER,                      -- the detector's event id, unique within its run
    revision INTEGER NOT NULL,          -- raised by each change that is published
    dated INTEGER AS (timeline LIKE 'source:%')
)""",
    "CREATE INDEX boundaries_timeline ON boundaries (timeline, start)",
    "CREATE INDEX boundaries_start ON boundaries (dated, start)",
    "CREATE INDEX boundaries_revision ON boundaries (revision)",
    """CREATE TABLE sounds (
    -- Place prototypes: the mean signature of some episodes. A place may have several.
    id INTEGER PRIMARY KEY,
    place_id INTEGER NOT NULL REFERENCES places (id),
    minutes REAL NOT NULL,
    signature BLOB NOT NULL
)""",
    "CREATE INDEX sounds_place ON sounds (place_id)",
    """CREATE TABLE episodes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording_id INTEGER NOT NULL REFERENCES recordings (id),
    timeline TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    place_id INTEGER REFERENCES places (id),
    sound_id INTEGER REFERENCES sounds (id),
    matched_seconds REAL NOT NULL DEFAULT 0,  -- its length when it was last given a place
    revision INTEGER NOT NULL DEFAULT 0,
    signature BLOB,
    dated INTEGER AS (timeline LIKE 'source:%')
)""",
    "CREATE INDEX episodes_timeline ON episodes (timeline, start)",
    "CREATE INDEX episodes_start ON episodes (dated, start)",
    # The longest episode bounds how far back an episode that overlaps a given day can start.
    "CREATE INDEX episodes_length ON episodes (end - start)",
    "CREATE INDEX episodes_place ON episodes (place_id, dated, start)",
    "CREATE INDEX episodes_sound ON episodes (sound_id, start)",
    "CREATE INDEX episodes_revision ON episodes (revision)",
    """CREATE TRIGGER episode_changed AFTER UPDATE OF start, end, place_id ON episodes BEGIN
    UPDATE places SET visits = visits - 1, seconds = seconds - (old.end - old.start)
        WHERE id = old.place_id;
    UPDATE places SET visits = visits + 1, seconds = seconds + (new.end - new.start)
        WHERE id = new.place_id;
END""",
    """CREATE TRIGGER episode_removed AFTER DELETE ON episodes BEGIN
    UPDATE places SET visits = visits - 1, seconds = seconds - (old.end - old.start)
        WHERE id = old.place_id;
END""",
)

_VIEWS = (
    """CREATE VIEW diary AS
SELECT iif(e.dated, datetime(e.start, 'unixepoch', 'localtime'), NULL) AS arrived,
       iif(e.dated, datetime(e.end, 'unixepoch', 'localtime'), NULL) AS departed,
       round((e.end - e.start) / 60) AS minutes, p.label AS place, r.source
FROM episodes e JOIN recordings r ON r.id = e.recording_id LEFT JOIN places p ON p.id = e.place_id
ORDER BY e.dated, e.start""",
    """CREATE VIEW changes AS
SELECT b.id, iif(b.dated, datetime(b.start, 'unixepoch', 'localtime'), NULL) AS time,
       b.state, round(b.score, 1) AS score, r.source, round(b.start - r.start) AS offset
FROM boundaries b JOIN recordings r ON r.id = b.recording_id
WHERE b.state != 'withdrawn' ORDER BY b.dated, b.start""",
    """CREATE VIEW files AS
SELECT u.path, u.state, datetime(r.origin, 'unixepoch', 'localtime') AS start,
       r.origin_from AS start_from, u.seconds, u.reason, r.source
FROM uploads u JOIN recordings r ON r.id = u.recording_id ORDER BY r.origin, u.path""",
)

STATEMENTS = (*_PRIMARY_TABLES, *_DERIVED_TABLES, *_VIEWS)
