import pytest

from roomtone.common.data_directory import DataDirectory
from roomtone.pipeline.reader import open_reader
from roomtone.storage.queries import list_boundaries, list_episodes
from roomtone.storage.timelines import QueryFilter
from tests.support.diaries import (
    make_features,
    make_frame_messages,
    make_upload_messages,
    store_messages,
)

FEATURES = make_features(("Home", 20), ("Bus", 15), ("Office", 20))


@pytest.mark.parametrize("list_records", [list_episodes, list_boundaries])
@pytest.mark.parametrize("source", [None, ("hall", "microphone")])
def test_limit_selects_a_suffix_of_the_streamed_rows(data, list_records, source):
    """Two sources have equal start times, and a third is undated."""
    store_messages(
        data,
        make_frame_messages(FEATURES),
        make_frame_messages(FEATURES, "other", source="hall"),
        make_upload_messages(FEATURES, "undated", start=None),
    )
    with open_reader(DataDirectory(data)) as db:
        records = list_records(db, QueryFilter(source=source))
        assert len({record.source for record in records}) == (2 if source else 3)
        dated_starts = [record.start for record in records if record.dated]
        assert dated_starts == sorted(dated_starts)
        for limit in range(1, len(records) + 2):
            assert list_records(db, QueryFilter(source=source), limit=limit) == records[-limit:]
