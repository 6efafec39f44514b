"""Synthetic frames as messages, and databases filled with them."""

from functools import cache

from roomtone.common.config import Config
from roomtone.common.context import AppContext
from roomtone.common.data_directory import DataDirectory
from roomtone.demo import synthetic
from roomtone.pipeline import intake
from roomtone.pipeline.reader import open_reader
from roomtone.pipeline.writer import open_writer
from roomtone_device.features.framer import compute_frame
from roomtone_device.protocol.messages import FrameMessage, UploadStatusMessage

MONDAY = 1_772_442_000  # 2026-03-02T09:00:00Z
_FRAMES_PER_PLACE = 24
_FINGERPRINTS_BY_FEATURES = {}


def make_context(data_path):
    return AppContext(Config(), DataDirectory(data_path))


@cache
def _compute_place_features(place):
    visit = synthetic.Visit(place, 0, 60 * _FRAMES_PER_PLACE)
    frames = list(map(compute_frame, synthetic.synthesize_audio([visit], seed=1)))
    _FINGERPRINTS_BY_FEATURES.update((frame.pack(), frame.fingerprint) for frame in frames)
    return [frame.pack() for frame in frames]


def make_features(*visits):
    """Return packed frames for `visits` such as ("Home", 20), with the length in minutes."""
    return [
        _compute_place_features(place)[index * 7 % _FRAMES_PER_PLACE]
        for place, minutes in visits
        for index in range(minutes)
    ]


def make_frame_messages(features, key="run", origin=MONDAY, source="microphone", **fields):
    """Return a message for each of `features`, with its fingerprint unless `fields` has one."""
    return [
        FrameMessage(
            *(source, key, origin, 60 * index, 60, packed),
            **{"fingerprint": _FINGERPRINTS_BY_FEATURES.get(packed)} | fields,
        )
        for index, packed in enumerate(features)
    ]


def make_upload_messages(features, key, start=MONDAY, source="recorder", **fields):
    fields = {"path": f"/uploads/{key}.wav", "start_from": "name" if start else ""} | fields
    fields |= {"source": source, "recording": key, "start": start}
    return [
        UploadStatusMessage(state="reading", **fields),
        *make_frame_messages(features, key, start, source),
        UploadStatusMessage(state="done", seconds=60 * len(features), **fields),
    ]


def store_messages(data_path, *batches):
    with open_writer(make_context(data_path)) as writer:
        for batch in batches:
            intake.store_messages(writer, batch)


def query_rows(data_path, sql, *parameters):
    with open_reader(DataDirectory(data_path)) as db:
        return db.execute(sql, parameters).fetchall()


def count_frames(data_path):
    return query_rows(data_path, "SELECT count(*) FROM frames")[0][0]


def get_boundary_minutes(data_path, since=MONDAY):
    """Return the boundaries that are not withdrawn, in minutes after `since`."""
    sql = "SELECT start FROM boundaries WHERE state != 'withdrawn' ORDER BY start"
    return [round((start - since) / 60, 2) for (start,) in query_rows(data_path, sql)]
