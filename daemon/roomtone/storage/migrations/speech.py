"""Format 2: speech by the second, conversations, and places that keep no audio."""

_SUBTRACT_OLD_EPISODE = """UPDATE places SET measured_visits = measured_visits - 1,
        speech_seconds = speech_seconds - old.speech_seconds
        WHERE id = old.place_id AND old.speech_seconds IS NOT NULL;"""

STATEMENTS = (
    """CREATE TABLE speech (
    -- One row for each frame in which speech was measured. It holds no words.
    recording_id INTEGER NOT NULL REFERENCES recordings (id) ON DELETE CASCADE,
    offset REAL NOT NULL,
    mask INTEGER NOT NULL,              -- bit i is set if second i of the frame has speech
    PRIMARY KEY (recording_id, offset)
) WITHOUT ROWID""",
    """CREATE TABLE conversations (
    -- Derived: spans of speech with only short pauses.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording_id INTEGER NOT NULL,
    timeline TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    speech_seconds INTEGER NOT NULL,    -- its length without the pauses
    revision INTEGER NOT NULL,
    dated INTEGER AS (timeline LIKE 'source:%')
)""",
    "CREATE INDEX conversations_timeline ON conversations (timeline, start)",
    "CREATE INDEX conversations_start ON conversations (dated, start)",
    "CREATE INDEX conversations_length ON conversations (end - start)",
    "CREATE INDEX conversations_revision ON conversations (revision)",
    "ALTER TABLE episodes ADD COLUMN speech_seconds INTEGER",  # NULL if not measured.
    "ALTER TABLE places ADD COLUMN speech_seconds INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE places ADD COLUMN measured_visits INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE places ADD COLUMN keeps_audio INTEGER NOT NULL DEFAULT 1",
    f"""CREATE TRIGGER episode_speech_changed AFTER UPDATE OF speech_seconds, place_id ON episodes
BEGIN
    {_SUBTRACT_OLD_EPISODE}
    UPDATE places SET measured_visits = measured_visits + 1,
        speech_seconds = speech_seconds + new.speech_seconds
        WHERE id = new.place_id AND new.speech_seconds IS NOT NULL;
END""",
    f"""CREATE TRIGGER episode_speech_removed AFTER DELETE ON episodes BEGIN
    {_SUBTRACT_OLD_EPISODE}
END""",
)
