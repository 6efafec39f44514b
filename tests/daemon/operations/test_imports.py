import pytest

from roomtone.services.watched_imports import WatchedImporter
from tests.support.diaries import (
    MONDAY,
    make_context,
    make_features,
    make_frame_messages,
    make_upload_messages,
    query_rows,
    store_messages,
)
from tests.support.edits import assign_minutes, get_episodes, get_visits
from tests.support.evidence import (
    CAFE,
    HOME,
    OFFICE,
    format_minute,
    make_calendar,
    make_event,
    make_fixes,
    make_gpx,
)
from tests.support.in_process import invoke_json, invoke_roomtone

DAY = 1440
APPROXIMATE_STAYS = (HOME, 0, 26), (OFFICE, 45, 80)


def make_day(index=0, source="microphone"):
    features = make_features(("Home", 30), ("Street", 10), ("Office", 40))
    return make_frame_messages(features, f"{source}{index}", MONDAY + 86_400 * index, source)


@pytest.fixture
def import_text(tmp_path):
    def import_text(name, text, *options):
        (tmp_path / name).write_text(text)
        return invoke_json("import", tmp_path / name, *options)[0]

    return import_text


@pytest.fixture
def import_track(import_text):
    return lambda *stays, **names: import_text("a.gpx", make_gpx(make_fixes(*stays), names))


def get_confidences(data):
    return [(round((e.start - MONDAY) / 60), e.confidence) for e in get_episodes(data)]


def get_stay_places():
    return [stay["place"] for stay in invoke_json("stays", "--since", "2026-01-01")]


@pytest.mark.parametrize("order", ["audio first", "track first", "frame by frame"])
def test_stays_snap_to_changes_of_sound_in_any_order(data, import_track, order):
    if order == "audio first":
        store_messages(data, make_day())
    import_track(*APPROXIMATE_STAYS)
    store_messages(
        data, *([[m] for m in make_day()] if order == "frame by frame" else [make_day()])
    )
    home, _, office = get_confidences(data)
    assert (home, office) == ((0, 0.9), (40, 0.9))
    assert [
        round((s - MONDAY) / 60)
        for (s,) in query_rows(data, "SELECT start FROM segments ORDER BY 1")
    ] == [0, 30, 40]


def test_track_applies_to_each_source_and_applies_to_later_days(data, import_track):
    store_messages(data, make_day(), make_day(source="pocket"))
    import_track(*APPROXIMATE_STAYS, Flat=HOME)
    store_messages(data, make_day(1))
    [home] = [place for place in invoke_json("places") if place["suggested_name"] == "Flat"]
    assert (home["latitude"], home["longitude"], home["named"], home["visits"]) == (*HOME, False, 3)
    assert "(Flat?)" in invoke_roomtone("places")


@pytest.mark.parametrize("is_import_first", [True, False])
def test_user_statement_overrides_a_stay_in_any_order(data, import_track, is_import_first):
    store_messages(data, make_day())
    if is_import_first:
        import_track(*APPROXIMATE_STAYS)
    assign_minutes(data, 50, 60, "Kitchen", is_exception=True)
    import_track(*APPROXIMATE_STAYS)
    [kitchen] = [e for e in get_episodes(data) if e.place == "Kitchen"]
    assert (kitchen.start - MONDAY, kitchen.end - MONDAY, kitchen.confidence) == (3000, 3600, 1)


@pytest.mark.parametrize("is_import_first", [True, False])
def test_position_joins_the_place_stated_for_its_time(data, import_track, is_import_first):
    store_messages(data, make_day())
    if is_import_first:
        import_track((HOME, 0, 26), (HOME, DAY, DAY + 20))
    assign_minutes(data, 0, 30, "Home")
    import_track((HOME, 0, 26), (HOME, DAY, DAY + 20))
    import_track((HOME, 3 * DAY, 3 * DAY + 20), (CAFE, 4 * DAY, 4 * DAY + 20))
    *homes, cafe = get_stay_places()
    assert (homes, cafe.startswith("place")) == (["Home"] * 3, True)


def test_position_joins_a_named_place_that_is_recognised_from_audio(data, import_track):
    store_messages(data, make_day(), make_day(1))
    assign_minutes(data, 0, 30, "Home")
    import_track((HOME, DAY, DAY + 28))
    assert get_stay_places() == ["Home"]


def test_import_is_one_edit_and_repeats_change_nothing(data, import_track):
    store_messages(data, make_day())
    before = invoke_json("episodes"), invoke_json("places")
    assert import_track(*APPROXIMATE_STAYS, Flat=HOME)["added"] == 2
    after = invoke_json("episodes"), invoke_json("places")
    counts = import_track(*APPROXIMATE_STAYS, Flat=HOME)
    assert (counts["added"], counts["known"], len(invoke_json("history"))) == (0, 2, 1)
    invoke_roomtone("undo")
    assert (invoke_json("episodes"), invoke_json("places")) == before
    invoke_roomtone("redo")
    assert (invoke_json("episodes"), invoke_json("places")) == after


def test_merge_moves_stays_and_undo_moves_them_back(data, import_track):
    store_messages(data, make_day())
    import_track(*APPROXIMATE_STAYS)
    home, office = get_stay_places()
    invoke_roomtone("merge", home, office)
    assert len(set(get_stay_places())) == 1
    invoke_roomtone("undo")
    assert get_stay_places() == [home, office]


def test_invalid_file_changes_nothing(data, tmp_path):
    (tmp_path / "a.gpx").write_text(make_gpx(make_fixes(*APPROXIMATE_STAYS))[:-20])
    assert "not valid GPX" in invoke_roomtone("import", tmp_path / "a.gpx", exit_code=1)
    assert not data.exists()


def test_track_overrides_an_event_and_takes_the_name_of_a_concurrent_one(
    data, import_text, import_track
):
    store_messages(data, make_day())
    missed, attended = (
        make_event("a", 5, 15, "LOCATION:Gym"),
        make_event("b", 42, 80, "LOCATION:Lab"),
    )
    import_text("a.ics", make_calendar(missed, attended))
    assert get_confidences(data)[-1] == (40, 0.7)
    import_track(*APPROXIMATE_STAYS)
    places = {p["suggested_name"]: p["latitude"] for p in invoke_json("places") if p["latitude"]}
    assert places == {None: HOME[0], "Lab": OFFICE[0]}
    assert len(get_episodes(data)) == 3


def test_changed_calendar_replaces_its_earlier_occurrences(data, import_text):
    rule = "RRULE:FREQ=DAILY;COUNT=3"
    import_text("a.ics", make_calendar(make_event("a", 0, 30, "LOCATION:Gym", rule)))
    changed = make_event("a", 0, 30, "LOCATION:Gym", rule, "EXDATE:20260303T090000Z")
    counts = import_text("a.ics", make_calendar(changed))
    assert (counts["added"], counts["known"], counts["removed"]) == (0, 2, 1)
    assert len(get_stay_places()) == 2
    invoke_roomtone("undo")
    assert len(get_stay_places()) == 3


@pytest.mark.parametrize("has_audio", [True, False])
def test_forget_erases_stays_names_and_marks_permanently(data, import_track, has_audio):
    if has_audio:
        store_messages(data, make_day())
    import_track(*APPROXIMATE_STAYS, Xyclinic=OFFICE)
    invoke_roomtone("mark", "xydiagnosis", "--at", format_minute(50))
    invoke_roomtone("mark", "breakfast", "--at", format_minute(5))
    invoke_roomtone("forget", format_minute(20), format_minute(78), "--yes")
    assert query_rows(data, "SELECT end - start, latitude FROM stays") == [(1200, HOME[0])]
    assert [mark["note"] for mark in invoke_json("marks")] == ["breakfast"]
    stored = b"".join(path.read_bytes() for path in data.glob("diary.db*")).lower()
    assert b"xyclinic" not in stored and b"xydiagnosis" not in stored
    assert import_track(*APPROXIMATE_STAYS, Xyclinic=OFFICE)["added"] == 0


def test_corrected_export_is_imported_as_statements(data, import_text):
    store_messages(data, make_day())
    home, street, _ = (episode.place for episode in get_episodes(data))
    text = invoke_roomtone("episodes", "--csv").replace(home, "Flat").replace(street, "Lane")
    assert import_text("a.csv", text)["added"] == 2
    assert get_visits(data)[:2] == [("Flat", 0), ("Lane", 30)]
    assert get_confidences(data)[:2] == [(0, 1), (30, 1)]
    assert (import_text("a.csv", text)["known"], len(invoke_json("history"))) == (2, 1)


@pytest.mark.parametrize("start", [MONDAY, None])
def test_offset_labels_apply_to_the_upload_with_their_name(data, import_text, start):
    store_messages(data, make_upload_messages(make_features(("Home", 30)), "walk", start))
    import_text("walk.txt", "0.0\t0.0\tHall\n600.0\t1800.0\tYard\n")
    assert [(e.place, e.offset) for e in get_episodes(data)] == [("Hall", 0), ("Yard", 600)]


@pytest.mark.parametrize("suffix", [".TextGrid", ".eaf"])
def test_corrected_praat_or_elan_export_is_imported(data, tmp_path, suffix):
    store_messages(data, make_upload_messages(make_features(("Home", 30)), "walk"))
    invoke_roomtone("export", "-o", path := tmp_path / f"walk{suffix}")
    path.write_text(path.read_text().replace("place 1", "Hall"))
    invoke_roomtone("import", path)
    assert [(e.place, e.offset) for e in get_episodes(data)] == [("Hall", 0)]


def test_invalid_label_rolls_back_the_earlier_ones(data, tmp_path):
    store_messages(data, make_day())
    before = invoke_json("episodes")
    (tmp_path / "a.txt").write_text(f"0\t600\tHall\n600\t900\t{'x' * 200}\n")
    output = invoke_roomtone("import", tmp_path / "a.txt", "--start", format_minute(0), exit_code=1)
    assert "Cannot import the label" in output
    assert invoke_json("episodes") == before


def test_watched_file_is_imported_once_so_that_undo_persists(data, tmp_path, monkeypatch):
    (path := tmp_path / "a.gpx").write_text(make_gpx(make_fixes(*APPROXIMATE_STAYS)))

    def scan_after_restart():
        importer = WatchedImporter(make_context(data), lambda: None)
        [deadline] = importer.import_settled_files([str(path), str(tmp_path / "notes.txt")])
        with monkeypatch.context() as patch:
            patch.setattr("time.monotonic", lambda: deadline)
            assert importer.import_settled_files([str(path)]) == []

    scan_after_restart()
    assert len(get_stay_places()) == 2
    invoke_roomtone("undo")
    scan_after_restart()
    assert get_stay_places() == []
