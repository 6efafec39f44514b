"""Random edits, late uploads and `redetect` keep what was stated, and undo restores the diary."""

import random
from contextlib import suppress
from itertools import pairwise

import pytest

from roomtone.operations.edits.apply import apply_edit, redo_edit, undo_edit
from roomtone.operations.edits.assignments import AssignEpisode, AssignSpan, RejectPlace
from roomtone.operations.edits.boundaries import AddBoundary, MoveBoundary, RemoveBoundary
from roomtone.operations.edits.dates import RedateRecording
from roomtone.operations.edits.names import MergePlaces, NamePlace, UnnamePlace
from roomtone.operations.edits.recordings import (
    MoveRecording,
    RemoveRecording,
    RemoveSource,
    RenameSource,
)
from roomtone.operations.edits.relinking import RelinkUploads
from roomtone.operations.redetect import redetect_boundaries
from roomtone_device.errors import RoomtoneError
from tests.support.diaries import (
    MONDAY,
    make_context,
    make_features,
    make_upload_messages,
    query_rows,
    store_messages,
)
from tests.support.edits import get_boundaries, get_episodes, make_span

SYNTHETIC_PLACES = "Home", "Bus", "Office", "Café", "Park", "Shop"
NAMES = "Flat", "Work", "Gym", "Garden", "Tram"
SOURCES = "microphone", "pocket", "hall"
UPLOAD_MINUTES = 90
UPLOAD_COUNT = 4


def make_uploads(rng):
    uploads = []
    for index in range(UPLOAD_COUNT):
        visits = [(sound, rng.randint(6, 40)) for sound in rng.choices(SYNTHETIC_PLACES, k=15)]
        start = MONDAY + 60 * (UPLOAD_MINUTES * index + 20 * (index > 1))
        features = make_features(*visits)[:UPLOAD_MINUTES]
        uploads.append(make_upload_messages(features, f"file-{index}", start, "microphone"))
    return rng.sample(uploads, len(uploads))


def choose_edit(rng, data):
    """Return an edit, and the range of times whose stated place it may change."""
    episodes, boundaries = get_episodes(data), get_boundaries(data)
    episode, other = rng.choice(episodes), rng.choice(episodes)
    start = rng.randint(int(episode.start), int(episode.end))
    span = episode.span._replace(start=start, end=start + rng.choice([40, 200, 1500, 6000]))
    choices = [
        (AssignSpan(span, rng.choice(NAMES), rng.random() < 0.3), span),
        (AssignSpan(span, rng.choice(NAMES)), span),
        (AssignEpisode(episode.id, rng.choice(NAMES), rng.random() < 0.3), episode),
        (RejectPlace(episode.span, episode.place_id), episode),
        (NamePlace(episode.place_id, rng.choice(NAMES)), None),
        (UnnamePlace(episode.place_id), None),
        (MergePlaces((episode.place_id,), other.place_id), None),
        (AddBoundary(episode.timeline, start), None),
    ]
    if boundaries:
        boundary = rng.choice(boundaries)
        [before] = [e for e in episodes if e.end == boundary.start]
        [after] = [e for e in episodes if e.start == boundary.start]
        target = boundary.start + rng.choice([-1, 1]) * rng.choice([20, 100, 700])
        moved = span._replace(start=min(boundary.start, target), end=max(boundary.start, target))
        choices += [
            (MoveBoundary(boundary.id, target), moved),
            (RemoveBoundary(boundary.id), before.span._replace(end=after.end)),
        ]
    return rng.choice(choices)


def choose_recording_edit(rng):
    key, (source, other) = f"file-{rng.randrange(UPLOAD_COUNT)}", rng.sample(SOURCES, 2)
    return rng.choice(
        [
            RemoveRecording(key),
            RemoveRecording(key, is_removed=False),
            RemoveSource(source, is_removed=rng.random() < 0.5),
            MoveRecording(key, source),
            RenameSource(source, other),
            RenameSource("microphone", other),
            RelinkUploads({rng.randint(1, UPLOAD_COUNT): f"/moved/{rng.random()}.wav"}),
            RedateRecording(key, rng.choice([None, make_span(rng.randint(0, 900), 0).start])),
        ]
    )


def get_diary(data):
    episodes = [episode.to_dict(None) for episode in get_episodes(data)]
    boundaries = [boundary.to_dict(None) for boundary in get_boundaries(data)]
    places = query_rows(data, "SELECT id, name, visits FROM places WHERE visits OR name NOT NULL")
    renames = query_rows(data, "SELECT old_name, new_name FROM source_renames WHERE new_name != ''")
    return episodes, boundaries, places, renames, query_rows(data, "SELECT * FROM files")


def find_place_id(episodes, timestamp):
    return next((e.place_id for e in episodes if e.start <= timestamp < e.end), None)


def check_consistency(data):
    episodes = get_episodes(data)
    joins = [later.start for earlier, later in pairwise(episodes) if earlier.end == later.start]
    assert [boundary.start for boundary in get_boundaries(data)] == joins
    assert all(earlier.end <= later.start for earlier, later in pairwise(episodes))
    assert all(episode.place_id and episode.end > episode.start for episode in episodes)
    [(recorded_seconds,)] = query_rows(data, "SELECT sum(seconds) FROM frames")
    assert sum(e.end - e.start for e in episodes) == pytest.approx(recorded_seconds)
    assert query_rows(data, "SELECT sum(visits) FROM places") == [(len(episodes),)]
    return episodes


@pytest.mark.parametrize("seed", range(10))
def test_statements_survive_and_undo_restores(seed, data):
    rng, context = random.Random(seed), make_context(data)
    uploads = make_uploads(rng)
    store_messages(data, uploads.pop())
    stated = {}  # Place ids by time.
    for _ in range(25):
        if uploads and rng.random() < 0.15:
            store_messages(data, uploads.pop())
        elif rng.random() < 0.1:
            redetect_boundaries(context, rng.choice([0.3, 1, 50]), lambda fraction: None)
        elif rng.random() < 0.1:
            source = get_episodes(data)[0].source
            apply_edit(context, RemoveSource(source))
            apply_edit(context, RenameSource(source, f"{source}+"))
            apply_edit(context, RemoveSource(f"{source}+", is_removed=False))
        else:
            apply_random_edit(rng, data, stated)
        episodes = check_consistency(data)
        assert {time: find_place_id(episodes, time) for time in stated} == stated


def apply_random_edit(rng, data, stated):
    context, before = make_context(data), get_diary(data)
    edit, affected = choose_edit(rng, data)
    log = query_rows(data, "SELECT id FROM edits")
    try:
        place_id = apply_edit(context, edit)
    except RoomtoneError:
        assert get_diary(data) == before
        return
    after = get_diary(data)
    if query_rows(data, "SELECT id FROM edits") != log:
        undo_edit(context)
        assert get_diary(data) == before, edit
        redo_edit(context)
    assert get_diary(data) == after, edit
    episodes = get_episodes(data)
    for time in list(stated):
        if affected and affected.start - 2 < time < affected.end + 2:
            del stated[time]
        elif stated[time] in getattr(edit, "place_ids", ()) or (
            isinstance(edit, NamePlace) and stated[time] == edit.place_id
        ):
            stated[time] = place_id
    if isinstance(edit, AssignSpan):
        times = edit.span.start + 1, (edit.span.start + edit.span.end) / 2, edit.span.end - 1
        stated |= {time: place_id for time in times if find_place_id(episodes, time)}


@pytest.mark.parametrize("seed", range(8))
def test_undoing_everything_returns_each_earlier_diary(seed, data):
    rng, context = random.Random(seed), make_context(data)
    store_messages(data, *make_uploads(rng))
    diaries = [get_diary(data)]
    for _ in range(16):
        if not get_episodes(data) or rng.random() < 0.5:
            edit = choose_recording_edit(rng)
        elif rng.random() > 0.15:
            edit, _ = choose_edit(rng, data)
        else:
            edit = RedateRecording("file-3", make_span(rng.randint(500, 900), 0).start)
        with suppress(RoomtoneError):
            apply_edit(context, edit)
        if len(query_rows(data, "SELECT id FROM edits")) == len(diaries):
            diaries.append(get_diary(data))
        [(seconds,)] = query_rows(
            data, "SELECT total(seconds) FROM recordings WHERE NOT is_removed"
        )
        assert sum(e.end - e.start for e in get_episodes(data)) == pytest.approx(seconds), edit
    assert len(diaries) > 6
    for expected in reversed(diaries[:-1]):
        undo_edit(context)
        assert get_diary(data) == expected
    for expected in diaries[1:]:
        redo_edit(context)
        assert get_diary(data) == expected
