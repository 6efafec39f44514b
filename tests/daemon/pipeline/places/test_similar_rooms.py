"""Seeded floors for finding and naming rooms that only their fingerprints tell apart."""

from copy import replace

from roomtone.operations.edits.apply import apply_reported_edit
from roomtone.operations.edits.names import NamePlace
from tests.support.diaries import MONDAY, make_context, store_messages
from tests.support.edits import get_episodes
from tests.support.in_process import invoke_json, invoke_roomtone
from tests.support.rooms import VISIT_MINUTES, make_room_messages

DAYS = [0, 1, 2, 3, 4, 5], [3, 0, 4, 1, 6, 2], [7, 1, 5, 0, 6, 3]
ROOMS = [room for day in DAYS for room in day]


def make_day(index, **options):
    visits = [(room, index) for room in DAYS[index]]
    return make_room_messages(visits, f"day-{index}", MONDAY + 86_400 * index, **options)


def get_visit_places(data, day_count=3):
    """Return the place at the middle of each true visit."""
    episodes = [episode for episode in get_episodes(data) if episode.dated]
    times = [
        MONDAY + 86_400 * day + 60 * VISIT_MINUTES * (index + 0.5)
        for day in range(day_count)
        for index in range(len(DAYS[day]))
    ]
    return [next(e.place for e in episodes if e.start <= time < e.end) for time in times]


def renumber(labels):
    return [list(dict.fromkeys(labels)).index(label) for label in labels]


def test_rooms_are_separated_and_returns_are_recognised(data):
    store_messages(data, *map(make_day, range(3)))
    assert renumber(get_visit_places(data)) == ROOMS


def test_band_levels_alone_do_not_separate_them(data):
    store_messages(data, *([replace(m, fingerprint=None) for m in make_day(i)] for i in range(3)))
    assert len(set(get_visit_places(data))) < len(set(ROOMS)) - 2


def test_names_reach_their_own_rooms_and_nothing_else_changes(data):
    store_messages(data, make_day(0), make_day(1))
    for room, name in ((0, "Hall"), (1, "Study")):
        before = get_visit_places(data, 2)
        _, report = apply_reported_edit(make_context(data), NamePlace(int(before[room][6:]), name))
        assert report.text == "Named 2 visits."
        assert get_visit_places(data, 2) == [name if p == before[room] else p for p in before]
    store_messages(data, make_day(2))
    places = get_visit_places(data)
    assert renumber(places) == ROOMS and places[:2] == ["Hall", "Study"]
    rows = invoke_json("episodes", "--day", "2026-03-04")
    assert [0.9 < row["confidence"] < 1 for row in rows if row["place"] == "Hall"] == [True]
    assert [row["candidates"] for row in rows] == [[]] * 6
    assert "Hall?" in invoke_roomtone("episodes", "--day", "2026-03-04")
    invoke_roomtone("redetect")
    assert get_visit_places(data) == places


def test_frames_without_fingerprints_mix_with_newer_ones(data):
    mixed = [replace(m, fingerprint=None) if i % 5 == 4 else m for i, m in enumerate(make_day(1))]
    visits = [[m for m in mixed if m.offset // 300 == index] for index in range(6)]
    store_messages(
        data,
        make_day(0),
        *(
            [replace(m, recording=f"v{i}", origin=m.origin + 3600 * i) for m in visit]
            for i, visit in enumerate(visits)
        ),
    )
    assert renumber([episode.place for episode in get_episodes(data)]) == ROOMS[:12]


def test_another_recorder_and_an_undated_file_share_the_places(data):
    undated = [replace(message, origin=None) for message in make_day(2)]
    store_messages(data, make_day(0), make_day(1, source="pocket"), undated)
    episodes = [episode for episode in get_episodes(data) if not episode.dated]
    times = [60 * VISIT_MINUTES * (index + 0.5) for index in range(6)]
    places = get_visit_places(data, 2)
    places += [next(e.place for e in episodes if e.start <= t < e.end) for t in times]
    # A cluster is linked by its first five minutes alone, so a visit may be misplaced.
    assert len(set(zip(ROOMS, places, strict=True))) <= len(set(ROOMS)) + 1
    assert len(set(places)) >= len(set(ROOMS)) - 2
