"""Format 2: segments replace place prototypes, and a stated place holds for an exact span."""

# How format 1 decided that the correction `c` applied to the episode `e`.
_APPLIES_TO_EPISODE = """c.kind = 'place' AND c.timeline = e.timeline AND c.place_id = e.place_id
    AND c.end > e.start AND c.start < e.end AND (abs(c.start - e.start) < 90
        OR min(c.end, e.end) - max(c.start, e.start) >= (e.end - e.start) / 2)"""

STATEMENTS = (
    """CREATE TABLE segments (
    -- Derived: spans of one steady sound. An episode is a run of adjacent segments with one place.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    timeline TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    place_id INTEGER REFERENCES places (id),
    statement TEXT NOT NULL DEFAULT '', -- the kind of correction that gave the place, if any
    confidence REAL,
    candidates TEXT NOT NULL DEFAULT '[]', -- JSON: ids of the likeliest stated places
    sampled_seconds REAL NOT NULL DEFAULT 0 -- its length when it was last sampled
)""",
    # A separate table, so that an update of many segments does not rewrite 2 kB for each.
    """CREATE TABLE segment_samples (
    -- Derived: the place features of up to 16 minutes of a segment.
    segment_id INTEGER PRIMARY KEY REFERENCES segments (id),
    samples BLOB NOT NULL
)""",
    "CREATE INDEX segments_timeline ON segments (timeline, start)",
    "CREATE INDEX segments_place ON segments (place_id, statement)",
    "CREATE INDEX boundaries_provisional ON boundaries (timeline) WHERE state = 'provisional'",
    # An undone correction is inactive. An open one extends to the next change of sound.
    "ALTER TABLE corrections ADD COLUMN is_active INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE corrections ADD COLUMN is_open INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX corrections_length ON corrections (end - start)",
    f"""INSERT INTO segments (timeline, start, end, place_id, sampled_seconds, statement)
        SELECT timeline, start, end, place_id, end - start,
            iif(EXISTS (SELECT 1 FROM corrections c WHERE {_APPLIES_TO_EPISODE}), 'place', '')
        FROM episodes e ORDER BY dated, start""",
    "UPDATE segments SET confidence = 1 WHERE statement = 'place'",
    # Each format 1 correction is replaced by the exact spans of the episodes it applied to.
    f"""DELETE FROM corrections AS c WHERE EXISTS
        (SELECT 1 FROM episodes e WHERE {_APPLIES_TO_EPISODE})""",
    """INSERT INTO corrections (kind, recording_id, timeline, start, end, place_id)
       SELECT 'place', recording_id, timeline, start, e.end, e.place_id
       FROM episodes e JOIN segments USING (timeline, start) WHERE statement = 'place'""",
    "DROP INDEX episodes_sound",
    "ALTER TABLE episodes DROP COLUMN sound_id",
    "ALTER TABLE episodes DROP COLUMN matched_seconds",
    "ALTER TABLE episodes DROP COLUMN signature",
    "DROP TABLE sounds",
)
