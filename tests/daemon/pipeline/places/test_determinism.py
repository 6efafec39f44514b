"""The same recordings and statements give the same diary, however and whenever they arrive."""

import random
from copy import replace
from itertools import batched

import pytest

from roomtone.operations.edits.apply import apply_edit, undo_edit
from roomtone.operations.edits.assignments import AssignSpan
from roomtone.operations.edits.names import NamePlace
from roomtone.operations.edits.recordings import RemoveRecording
from roomtone.pipeline.places import clusters
from roomtone.pipeline.writer import open_writer
from roomtone.storage.runs import list_runs
from tests.support.diaries import (
    MONDAY,
    make_context,
    make_features,
    make_frame_messages,
    query_rows,
    store_messages,
)
from tests.support.edits import get_episodes
from tests.support.in_process import invoke_roomtone
from tests.support.rooms import make_room_messages

SOUNDS = "Home", "Bus", "Office", "Café", "Park", "Shop", "Library", "Street"


def make_recordings(rng, count=9):
    """Return recordings of two sources and some undated ones, with and without fingerprints."""
    recordings = []
    for index in range(count):
        key, source = f"r{index}", rng.choice(["belt", "belt", "pocket"])
        origin = None if index % 4 == 3 else MONDAY + 86_400 * 6 * index
        if rng.random() < 0.4:
            visits = [(rng.randrange(4), rng.randrange(2)) for _ in range(5)]
            recordings.append(make_room_messages(visits, key, origin, source))
            continue
        features = make_features(*((rng.choice(SOUNDS), rng.randint(4, 30)) for _ in range(6)))
        fields = {"fingerprint": None} if rng.random() < 0.3 else {}
        recordings.append(make_frame_messages(features, key, origin, source, **fields))
    return recordings


def get_diary(data, *, has_numbers=False):
    """Return the segments. Unless `has_numbers`, unnamed places are numbered by their order."""
    rows = query_rows(
        data,
        """SELECT timeline, start, end, label, name, confidence, candidates != '[]'
           FROM segments JOIN places p ON p.id = place_id ORDER BY timeline, start""",
    )
    labels = list(dict.fromkeys(row[3] for row in rows))
    segments = [(*r[:3], r[3] if has_numbers else labels.index(r[3]), *r[4:]) for r in rows]
    episodes = sorted((e.timeline, e.start, e.end, e.confidence) for e in get_episodes(data))
    return segments, episodes


def derive_from_nothing(data):
    with open_writer(make_context(data)) as writer, writer.begin_transaction() as db:
        spans = [run.span for run in list_runs(db)]
        for table in ("stated_spans", "span_samples", "span_profiles", "sound_spans", "segments"):
            db.execute(f"DELETE FROM {table}")
        writer.pipeline.update(spans)


def state_first_visits(data, recording):
    for name, episode in zip(
        ("Flat", "Tram", "Flat"), list_own_episodes(data, recording), strict=False
    ):
        apply_edit(make_context(data), AssignSpan(episode.span, name))


def list_own_episodes(data, recording):
    origin = recording[0].origin
    return [e for e in get_episodes(data) if e.dated and 0 <= e.start - origin < 86_400]


@pytest.mark.parametrize("seed", range(4))
def test_order_and_batch_size_do_not_change_the_diary(seed, tmp_path):
    rng = random.Random(seed)
    stated, *others = make_recordings(rng)
    diaries = []
    for index, batch_size in enumerate((1000, 32, 7)):
        store_messages(data := tmp_path / f"diary-{index}", stated)
        state_first_visits(data, stated)
        for recording in rng.sample(others, len(others)) if index else others:
            store_messages(data, *batched(recording, batch_size, strict=False))
        diaries.append(get_diary(data))
    assert diaries[1] == diaries[0] and diaries[2] == diaries[0]


def test_live_frames_give_the_diary_of_a_backlog(tmp_path):
    recordings = make_recordings(random.Random(7), 4)
    store_messages(tmp_path / "backlog", *recordings)
    store_messages(tmp_path / "live", *([frame] for frames in recordings for frame in frames))
    assert get_diary(tmp_path / "live") == get_diary(tmp_path / "backlog")


@pytest.mark.parametrize("seed", range(4))
def test_updates_equal_a_derivation_from_nothing_with_the_same_numbers(seed, data):
    rng, context = random.Random(seed), make_context(data)
    recordings = make_recordings(rng)
    for recording in rng.sample(recordings, len(recordings)):
        store_messages(data, *batched(recording, 32, strict=False))
        episode = rng.choice(get_episodes(data))
        name = rng.choice(["Flat", "Tram", "Gym"])
        apply_edit(
            context, rng.choice([AssignSpan(episode.span, name), NamePlace(episode.place_id, name)])
        )
    invoke_roomtone("forget", "2026-03-08T09:03", "2026-03-08T09:14", "--yes")
    expected = get_diary(data, has_numbers=True)
    invoke_roomtone("redetect")
    assert get_diary(data, has_numbers=True) == expected
    derive_from_nothing(data)
    assert get_diary(data, has_numbers=True) == expected


@pytest.mark.parametrize("seed", range(4))
def test_naming_or_merging_moves_time_only_to_or_from_that_place(seed, data):
    rng = random.Random(seed)
    store_messages(data, *(recordings := make_recordings(rng)))
    state_first_visits(data, recordings[0])
    for name in ("Gym", "Shed", "Gym", "Flat", "Yard"):
        sql = "SELECT s.id, label FROM segments s JOIN places p ON p.id = place_id"
        before = dict(query_rows(data, sql))
        label = rng.choice(sorted({x for x in before.values() if x.startswith("place ")}))
        apply_edit(make_context(data), NamePlace(int(label.removeprefix("place ")), name))
        after = dict(query_rows(data, sql))
        assert all(name in (before[id], after[id]) for id in before if before[id] != after[id])
        assert {after[id] for id in before if before[id] == label} == {name}


def test_number_survives_an_earlier_upload_and_the_loss_of_the_first_visit(data):
    def store_day(day, *sounds):
        features = make_features(*((sound, 20) for sound in sounds))
        messages = make_frame_messages(features, f"day-{day}", MONDAY + 86_400 * day)
        store_messages(data, *batched(messages, 4, strict=False))

    def get_numbers():
        return [episode.place_id for episode in get_episodes(data)]

    store_day(1, "Home", "Bus")
    store_day(2, "Bus", "Home")
    home, bus = get_numbers()[:2]
    store_day(0, "Park", "Bus", "Home")
    assert get_numbers()[1:] == [bus, home, home, bus, bus, home]
    invoke_roomtone("forget", "2026-03-03T00:00", "2026-03-04T00:00", "--yes")
    numbers = get_numbers()
    assert numbers[1:] == [bus, home, bus, home]
    apply_edit(make_context(data), RemoveRecording("day-0"))
    assert get_numbers() == [bus, home]
    undo_edit(make_context(data))
    assert get_numbers() == numbers


def test_old_upload_defers_later_days_and_then_gives_the_same_diary(tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "_MAX_IMMEDIATE_SPANS", 5)
    recordings = [
        [replace(message, source="belt") for message in recording]
        for recording in make_recordings(random.Random(3))
    ]
    store_messages(tmp_path / "ordered", *recordings)
    for recording in (*recordings[2:-1], recordings[1], recordings[0], recordings[-1]):
        store_messages(tmp_path / "late", *batched(recording, 10, strict=False))
    assert query_rows(tmp_path / "late", "SELECT 1 FROM deferred_spans")
    with open_writer(make_context(tmp_path / "late")) as writer:
        writer.run_deferred()
    assert get_diary(tmp_path / "late") == get_diary(tmp_path / "ordered")
