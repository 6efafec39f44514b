"""The derived tables depend on which frames are stored, not on their arrival order."""

import random
import sqlite3
from contextlib import closing
from copy import replace
from itertools import batched, pairwise

import pytest

from roomtone.detection.detector import Detector
from roomtone.operations.edits.apply import apply_edit, redo_edit, undo_edit
from roomtone.operations.edits.names import MergePlaces
from roomtone.operations.edits.recordings import RenameSource
from roomtone.operations.erase import erase_span
from roomtone.pipeline import intake
from roomtone.pipeline.writer import open_writer
from roomtone.storage.timelines import QueryFilter
from tests.support.commands import run_json, run_roomtone
from tests.support.diaries import (
    MONDAY,
    get_boundary_minutes,
    make_context,
    make_features,
    make_frame_messages,
    make_upload_messages,
    query_rows,
    store_messages,
)

DAY_FEATURES = make_features(
    ("Home", 30), ("Bus", 12), ("Office", 40), ("Café", 20), ("Office", 25), ("Home", 9)
)
BOUNDARY_MINUTES = [30, 42, 82, 102, 127]


def get_derived_state(data):
    """Renumber places by first appearance, because their ids depend on arrival order."""
    episodes = query_rows(data, "SELECT start, end, place_id FROM episodes ORDER BY start")
    places = [place for *_, place in episodes]
    states = query_rows(
        data, "SELECT start, state FROM boundaries WHERE state != 'withdrawn' ORDER BY 1"
    )
    totals = query_rows(data, "SELECT sum(visits), round(sum(seconds)) FROM places")
    return [(start, end, places.index(place)) for start, end, place in episodes], states, totals


def test_result_is_independent_of_batch_size_and_restarts(tmp_path):
    store_messages(tmp_path / "whole", make_frame_messages(DAY_FEATURES))
    store_messages(tmp_path / "live", *([minute] for minute in make_frame_messages(DAY_FEATURES)))
    for batch in batched(make_frame_messages(DAY_FEATURES), 7, strict=False):
        store_messages(tmp_path / "restarted", batch, batch)
    assert get_boundary_minutes(tmp_path / "whole") == pytest.approx(BOUNDARY_MINUTES, abs=0.1)
    assert [place for *_, place in get_derived_state(tmp_path / "whole")[0]] == [0, 1, 2, 3, 2, 0]
    assert get_derived_state(tmp_path / "whole") == get_derived_state(tmp_path / "live")
    assert get_derived_state(tmp_path / "whole") == get_derived_state(tmp_path / "restarted")


def test_restart_from_checkpoint_gives_same_result(tmp_path):
    frames = make_frame_messages(DAY_FEATURES * 7)
    store_messages(tmp_path / "whole", frames)
    for batch in frames[:730], frames[730:800], frames[800:]:
        store_messages(tmp_path / "restarted", batch)
    assert query_rows(tmp_path / "restarted", "SELECT count(*) FROM checkpoints") == [(1,)]
    assert get_derived_state(tmp_path / "whole") == get_derived_state(tmp_path / "restarted")


@pytest.mark.parametrize("seed", range(6))
def test_change_in_long_run_equals_full_reprocessing(seed, tmp_path):
    rng = random.Random(seed)
    frames = make_frame_messages(DAY_FEATURES * 17)
    first, late = rng.randrange(730, len(frames) - 40), rng.randrange(730, len(frames) - 3)
    last = first + rng.choice([2, 30])
    changed = tmp_path / "changed"
    store_messages(changed, frames[:late] + frames[late + 3 :], frames[late : late + 3])
    erase_span(make_context(changed), QueryFilter(MONDAY + 60 * first, MONDAY + 60 * last))
    store_messages(tmp_path / "in_order", frames[:first] + frames[last:])
    assert get_derived_state(changed) == get_derived_state(tmp_path / "in_order")


def test_recent_change_reprocesses_only_from_checkpoint(data, monkeypatch):
    frames = make_frame_messages(make_features(("Home", 10 * 1440)))
    store_messages(data, frames)
    assert query_rows(data, "SELECT count(*) FROM checkpoints")[0][0] <= 17
    calls, push = [], Detector.push
    monkeypatch.setattr(Detector, "push", lambda *args: calls.append(1) or push(*args))
    end = MONDAY + 60 * len(frames)
    erase_span(make_context(data), QueryFilter(end - 1800, end - 600))
    assert 0 < len(calls) < 1440


@pytest.mark.parametrize("seed", range(8))
def test_late_and_overlapping_uploads_equal_in_order_arrival(seed, tmp_path):
    rng = random.Random(seed)
    split_indices = [0, *sorted(rng.sample(range(1, len(DAY_FEATURES)), 4)), len(DAY_FEATURES)]
    parts = [
        make_upload_messages(
            DAY_FEATURES[first : last + rng.choice([0, 0, 1])], f"f{first}", MONDAY + 60 * first
        )
        for first, last in pairwise(split_indices)
    ]
    store_messages(tmp_path / "in_order", make_upload_messages(DAY_FEATURES, "whole"))
    store_messages(tmp_path / "shuffled", *rng.sample(parts, len(parts)))
    assert get_derived_state(tmp_path / "in_order") == get_derived_state(tmp_path / "shuffled")


def test_long_gap_is_not_a_boundary(data):
    night = 10 * 3600
    store_messages(
        data,
        make_upload_messages(DAY_FEATURES[:30], "evening"),
        make_upload_messages(DAY_FEATURES[42:82], "morning", MONDAY + night),
    )
    assert run_json("recent") == []
    assert [(gap["cause"], gap["seconds"]) for gap in run_json("gaps")] == [
        ("not recording", night - 1800)
    ]
    assert len(run_json("episodes")) == 2


def test_sources_have_separate_timelines(data):
    store_messages(
        data,
        make_upload_messages(DAY_FEATURES[:42], "a", source="belt"),
        make_upload_messages(DAY_FEATURES[70:102], "b", source="dock"),
    )
    assert [row["source"] for row in run_json("recent")] == ["dock", "belt"]
    assert len(run_json("at", "2026-03-02T09:05")) == 2
    assert "--source" in run_roomtone("boundary", "add", "2026-03-02T09:05", exit_code=1).stderr


def test_renaming_a_source_and_its_undo_process_no_frame(tmp_path, monkeypatch):
    frames, renamed = make_frame_messages(DAY_FEATURES * 7), tmp_path / "renamed"
    store_messages(renamed, frames[:800])
    state = get_derived_state(renamed)
    with monkeypatch.context() as patch:
        patch.delattr(Detector, "push")
        apply_edit(make_context(renamed), RenameSource("microphone", "belt"))
        undo_edit(make_context(renamed))
        redo_edit(make_context(renamed))
    assert get_derived_state(renamed) == state
    sql = (
        "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE c.name = 'timeline'"
    )
    for (table,) in query_rows(renamed, sql):
        assert query_rows(renamed, f"SELECT 1 FROM {table} WHERE timeline != 'source:belt'") == []
    store_messages(renamed, frames[800:])
    store_messages(tmp_path / "whole", frames)
    assert get_derived_state(renamed) == get_derived_state(tmp_path / "whole")


def test_redetect_is_idempotent_at_same_penalty(data):
    store_messages(data, make_frame_messages(DAY_FEATURES))
    before = run_json("recent"), run_json("episodes")
    run_roomtone("redetect")
    assert (run_json("recent"), run_json("episodes")) == before
    run_roomtone("redetect", "--penalty", "1000")
    assert run_json("recent") == []
    assert {row["state"] for row in run_json("recent", "--all")} == {"withdrawn"}
    run_roomtone("redetect")
    assert get_boundary_minutes(data) == pytest.approx(BOUNDARY_MINUTES, abs=0.1)


def test_rollback_invalidates_cached_state(tmp_path):
    store_messages(tmp_path / "clean", make_frame_messages(DAY_FEATURES))
    with open_writer(make_context(tmp_path / "failing")) as writer:
        intake.store_messages(writer, make_frame_messages(DAY_FEATURES)[:20])
        writer.db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(sqlite3.OperationalError, match="full"):
            intake.store_messages(writer, make_frame_messages(DAY_FEATURES)[20:])
        writer.db.execute("PRAGMA max_page_count = 1000000")
        intake.store_messages(writer, make_frame_messages(DAY_FEATURES)[20:])
    assert get_derived_state(tmp_path / "clean") == get_derived_state(tmp_path / "failing")


def test_queries_do_not_block_on_writer(data):
    store_messages(data, make_frame_messages(DAY_FEATURES))
    with open_writer(make_context(data)) as writer, writer.begin_transaction() as db:
        db.execute("DELETE FROM boundaries")
        assert len(run_json("recent")) == len(BOUNDARY_MINUTES)


def test_running_writer_sees_edit_by_other_connection(data):
    with open_writer(make_context(data)) as detector:
        intake.store_messages(detector, make_frame_messages(DAY_FEATURES)[:90])
        apply_edit(make_context(data), MergePlaces((4,), 1))
        intake.store_messages(detector, make_frame_messages(DAY_FEATURES)[90:])
    assert [row["place_id"] for row in run_json("episodes")] == [1, 2, 3, 1, 3, 1]


def test_views_return_local_times_and_newer_format_is_refused(data):
    store_messages(data, make_frame_messages(DAY_FEATURES))
    with closing(sqlite3.connect(data / "diary.db")) as db:
        first = ("2026-03-02 09:00:00", "2026-03-02 09:30:00", 30, "place 1", "microphone")
        assert db.execute("SELECT * FROM diary").fetchone() == first
        assert db.execute("SELECT time FROM changes").fetchone() == (first[1],)
        db.execute("PRAGMA user_version = 99")
    assert "Upgrade" in run_roomtone("recent", exit_code=1).stderr


def test_database_overhead_is_under_fifteen_percent(data):
    week = make_frame_messages(make_features(("Home", 7 * 1440)))
    store_messages(
        data,
        make_upload_messages(DAY_FEATURES, "first"),
        [replace(m, offset=m.offset + 0.1234) for m in week],
    )
    [(checkpoints,)] = query_rows(data, "SELECT sum(length(detector)) FROM checkpoints")
    frame_bytes = len(week[0].features) + len(week[0].fingerprint)
    assert (data / "diary.db").stat().st_size - checkpoints < 1.15 * len(week) * frame_bytes
