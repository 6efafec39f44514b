"""Format 3: fingerprints, and the tables of the place model that reads them."""

_PRIMARY_TABLES = (
    """CREATE TABLE fingerprints (
    -- The fine spectrum of a frame's background, if it was measured. It holds no words.
    recording_id INTEGER NOT NULL REFERENCES recordings (id) ON DELETE CASCADE,
    offset REAL NOT NULL,
    spectrum BLOB NOT NULL,
    UNIQUE (recording_id, offset)
)""",
    """CREATE TABLE place_anchors (
    -- The sound that is heard at this offset has this place's number, however it is derived.
    recording_id INTEGER NOT NULL REFERENCES recordings (id) ON DELETE CASCADE,
    offset REAL NOT NULL,
    place_id INTEGER NOT NULL REFERENCES places (id),
    PRIMARY KEY (recording_id, offset, place_id)
) WITHOUT ROWID""",
)

_DERIVED_TABLES = (
    """CREATE TABLE sound_spans (
    -- Derived: the spans between changes of sound. No edit changes them.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    timeline TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    sampled_end REAL NOT NULL,          -- its samples come from the frames up to this time
    cluster_id INTEGER,                 -- the first span of its cluster, in the same timeline
    cluster_size INTEGER,               -- the spans of that cluster, up to this one
    confidence REAL,                    -- the probability of that cluster
    link_id INTEGER,                    -- of a first span: its match on another timeline
    link_score REAL,
    sound_id INTEGER,                   -- the first span of the linked clusters
    place_id INTEGER REFERENCES places (id), -- that sound's own number
    log_odds TEXT                       -- JSON: [place, value] pairs; NULL if not needed
)""",
    "CREATE INDEX sound_spans_timeline ON sound_spans (timeline, start, cluster_id)",
    "CREATE INDEX sound_spans_cluster ON sound_spans (cluster_id, sound_id)",
    "CREATE INDEX sound_spans_sound ON sound_spans (sound_id, place_id)",
    "CREATE INDEX sound_spans_link ON sound_spans (link_id) WHERE link_id IS NOT NULL",
    "CREATE INDEX sound_spans_first ON sound_spans (timeline, start) WHERE cluster_size = 1",
    "CREATE INDEX sound_spans_number ON sound_spans (place_id) WHERE sound_id = id",
    """CREATE INDEX sound_spans_linkable ON sound_spans (timeline, start)
       WHERE cluster_size & (cluster_size - 1) = 0""",
    "CREATE INDEX sound_spans_scored ON sound_spans (start) WHERE log_odds IS NOT NULL",
    # Separate tables, so that an update of many spans does not rewrite kilobytes for each.
    """CREATE TABLE span_samples (
    -- Derived: the band features of up to 16 minutes of a span, and their mean fingerprint.
    span_id INTEGER PRIMARY KEY REFERENCES sound_spans (id),
    samples BLOB NOT NULL
)""",
    """CREATE TABLE span_profiles (
    -- Derived: the profile of a span, and that of its cluster up to and including it.
    span_id INTEGER PRIMARY KEY REFERENCES sound_spans (id),
    profile BLOB NOT NULL,
    cluster_profile BLOB NOT NULL
)""",
    """CREATE TABLE stated_spans (
    -- Derived: the sound spans from which a stated place is learnt.
    span_id INTEGER NOT NULL REFERENCES sound_spans (id),
    place_id INTEGER NOT NULL REFERENCES places (id),
    time REAL NOT NULL,                 -- the span's start; minus infinity if it is undated
    minutes REAL NOT NULL,
    PRIMARY KEY (span_id, place_id)
) WITHOUT ROWID""",
    "CREATE INDEX stated_spans_place ON stated_spans (place_id, time)",
    """CREATE TABLE deferred_spans (
    -- Derived: work that is put off until more frames have arrived.
    timeline TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    stage TEXT NOT NULL                 -- the first to run again: detection, sampling or clustering
)""",
)

_CONVERSION = (
    "DROP TABLE segment_samples",
    "ALTER TABLE segments DROP COLUMN sampled_seconds",
    # Each place keeps its number, for the sound of its longest segment.
    """INSERT INTO place_anchors
       SELECT r.id, middle - r.start, place_id FROM (
           SELECT timeline, (start + end) / 2 AS middle, place_id,
               max(end - start + 1e9 * (statement = 'place'))
           FROM segments WHERE place_id IS NOT NULL AND statement != 'exception' GROUP BY place_id
       ) JOIN recordings r USING (timeline)
       WHERE middle >= r.start AND middle < r.start + seconds""",
    "INSERT INTO deferred_spans SELECT timeline, start, end, 'sampling' FROM stretches",
)

STATEMENTS = (*_PRIMARY_TABLES, *_DERIVED_TABLES, *_CONVERSION)
