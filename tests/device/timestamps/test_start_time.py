import csv
import struct
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomtone_device.audio.container import open_audio_file
from roomtone_device.ingest.decoder_worker import read_tags
from roomtone_device.settings import DirectorySettings
from roomtone_device.timestamps.start_time import FileMetadata, resolve_start_time
from roomtone_device.timestamps.tags import Tags, parse_tags
from tests.support.audio_files import (
    encode_audio,
    encode_id3_tag,
    encode_wav,
    make_stepped_tone,
    write_test_file,
)

NOW = datetime(2026, 12, 1, tzinfo=UTC).timestamp()
BERLIN = ZoneInfo("Europe/Berlin")


def parse_berlin_time(text):
    local_time = datetime.fromisoformat(text)
    return local_time.replace(tzinfo=local_time.tzinfo or BERLIN).timestamp()


def resolve_start(name, tags=None, settings=None, **metadata):
    return resolve_start_time(
        FileMetadata(name, tags or Tags(), **metadata), settings or DirectorySettings(), BERLIN, NOW
    )


def read_file_tags(path):
    with open_audio_file(path) as audio_file:
        return read_tags(audio_file)


@pytest.mark.parametrize(
    "name",
    [
        "20250317_141500.WAV",
        "250317_1415_02.mp3",
        "250317-141500.WAV",
        "R20250317141500-03.wav",
        "202503171415.mp3",
        "Recording_2025-03-17-14-15-00.m4a",
        "Audio 2025-03-17 at 2.15.00 PM.opus",
        "17 March 2025 14h15.mp3",
        "Mar 17, 2025 2.15 pm.m4a",
        "17.03.2025 14.15.mp3",
        "03-17-2025 14-15.mp3",
        "2025年3月17日 14時15分.m4a",
        "2025-03-17-garden-14:15:00.wav",
        "SM311111_0+1_20250317$141500.wav",
        "12345678_20250317_141500 -12.3456+130.1234.wav",
        "5678.250317141500.wav",
        "2025 317T231500+1000_REC.flac",
        "20250317T101500-0300.wav",
        "20250317_131500Z.mp3",
        "S20250317T141500+0100_E20250317T151500+0100.wav",
        "20250317_141500_20250317_151500.wav",
        "1742217300.WAV",
        "67D82054.WAV",
        "20250317_141500.67D82054.WAV",
    ],
)
def test_supported_filename_formats_give_a_start(name):
    result = resolve_start(name)
    assert (result.start, result.start_from, result.reason) == (
        parse_berlin_time("2025-03-17T14:15"),
        "name",
        "",
    )


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("REC017.WAV", "No start"),
        ("Call 1555123456.amr", "No start"),
        ("DS400012.WMA", "No start"),
        ("250317_0012.MP3", "no reliable time"),
        ("250317_0744S12.wav", "no reliable time"),
        ("250317_0744 tascam.wav", "no reliable time"),
        ("2025-03-17 room 1204.wav", "no reliable time"),
        ("AUD-20250317-WA0112.opus", "no reliable time"),
        ("20250230_141500.wav", "not a valid date"),
        ("20250317_251500.wav", "not a valid date"),
        ("04-03-2025 14-15.m4a", "4 March 2025 or 3 April 2025"),
        ("19700101_000012.wav", "never set"),
        ("20000102_031500.wav", "never set"),
        ("20150101_000300.wav", "never set"),
        ("20370317_141500.wav", "future"),
        ("20251026_023000.wav", "repeated it"),
        ("20250330_023000.wav", "skipped"),
    ],
)
def test_invalid_or_ambiguous_filenames_give_no_start(name, reason):
    result = resolve_start(name)
    assert result.start is None
    assert reason in result.reason


def test_real_filenames_give_expected_starts(shared):
    with (shared / "field/names.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            is_undated = row["start"] in ("none", "ambiguous") or "reset clock" in row["note"]
            assert resolve_start(row["name"]).start == (
                None if is_undated else parse_berlin_time(row["start"])
            ), row


def test_real_recorder_files_give_expected_starts(shared):
    with (shared / "field/files/manifest.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            result = resolve_start(
                row["file"], read_file_tags(shared / "field/files" / row["file"])
            )
            assert result.start == (
                None if row["true_start"] == "none" else parse_berlin_time(row["true_start"])
            )


def make_bext_chunk(originator, timestamp):
    return b"bext", (bytes(256) + originator.ljust(64, b"\0") + timestamp).ljust(602, b"\0")


def make_wamd_chunk(*fields):
    return b"wamd", b"".join(
        struct.pack("<HI", field_id, len(value)) + value for field_id, value in fields
    )


def make_tagged_mp3(tag):
    return tag + encode_audio(
        make_stepped_tone(1), "mp3", "libmp3lame", muxer_options={"id3v2_version": "0"}
    )


OLYMPUS_BLOCK = b"\3mp3".ljust(38) + b"250317141507" + b"250317151507"
AUDIOMOTH_COMMENT = (
    "Recorded at 09:45:07 17/03/2025 (UTC-3:30) by AudioMoth 24F319045FDB7A55 at low gain."
)
TAGGED_FILE_FACTORIES = {
    "GUANO": lambda: encode_wav(
        make_stepped_tone(1),
        chunks_after=[(b"guan", b"GUANO|Version: 1.0\nTimestamp: 2025-03-17T13:15:07Z\n")],
    ),
    "wamd": lambda: encode_wav(
        make_stepped_tone(1),
        chunks_after=[make_wamd_chunk((0, b"\1\0"), (5, b"2025-03-17 08:15:07-05:00"))],
    ),
    "AudioMoth": lambda: encode_audio(make_stepped_tone(1), tags={"comment": AUDIOMOTH_COMMENT}),
    "bext": lambda: encode_wav(
        make_stepped_tone(1), chunks_before=[make_bext_chunk(b"ZOOM H5", b"2025:03:1714.15.07")]
    ),
    "Sony": lambda: make_tagged_mp3(
        encode_id3_tag(GEOB=b"\0\0\0IcdRInfo\0\1\0\0\x002025-03-17T14:15:07\0\0")
    ),
    "Olympus": lambda: make_tagged_mp3(encode_id3_tag(XOLY=OLYMPUS_BLOCK)),
    "Olympus in a WAV": lambda: encode_wav(
        make_stepped_tone(1), chunks_before=[(b"olym", OLYMPUS_BLOCK)]
    ),
    "Apple": lambda: encode_audio(
        make_stepped_tone(1), "ipod", "aac", tags={"date": "2025-03-17T05:15:07-0800"}
    ),
}


@pytest.mark.parametrize("kind", TAGGED_FILE_FACTORIES)
def test_device_tag_overrides_naive_filename_timestamp(kind, tmp_path):
    tags = read_file_tags(write_test_file(tmp_path / "file", TAGGED_FILE_FACTORIES[kind]()))
    result = resolve_start("20240101_120000.wav", tags)
    assert (result.start, result.start_from) == (
        parse_berlin_time("2025-03-17T14:15:07"),
        f"{kind.split()[0]} tag",
    )
    assert "20240101_120000" in result.reason
    assert resolve_start("20250317_1415.wav", tags).reason == ""


def test_timestamp_candidates_are_tried_in_priority_order():
    aware_tags, naive_tags = {"GUANO": "2025-03-01T10:00:00Z"}, {"bext": "2025-03-0310:00:00"}
    file_times = {"mtime": parse_berlin_time("2025-03-09T10:00"), "seconds": 60}
    creation_tags = {"creation_time": "2025-03-08T10:00:00.000000Z"}

    def resolve_day(name, start_times=None, sidecar="", **tags):
        start = resolve_start(
            name, Tags(start_times or {}, **tags), sidecar=sidecar, **file_times
        ).start
        return datetime.fromtimestamp(start, BERLIN).day

    assert (
        resolve_day("20250302_100000Z.wav", aware_tags | naive_tags, sidecar="2025-03-20 10:00")
        == 20
    )
    assert resolve_day("20250302_100000Z.wav", naive_tags | aware_tags, **creation_tags) == 1
    assert resolve_day("20250302_100000Z.wav", naive_tags, **creation_tags) == 2
    assert resolve_day("20250304_100000.wav", naive_tags, **creation_tags) == 3
    assert resolve_day("1742217300.wav", naive_tags, **creation_tags) == 3
    assert resolve_day("20250304_100000.wav", {"date": "2025-03-05T10:00:00"}, **creation_tags) == 4
    assert resolve_day("20250304_100000.wav", {"bext": "2000-01-0100:00:09"}) == 4
    assert resolve_day("memo.m4a", **creation_tags) == 8
    assert resolve_day("memo.m4a") == 9


def test_editor_tag_and_date_only_tag_are_ignored(tmp_path):
    exported = encode_wav(
        make_stepped_tone(1), chunks_before=[make_bext_chunk(b"REAPER", b"2025-03-1714-15-07")]
    )
    for content in (
        exported,
        encode_audio(make_stepped_tone(1), "flac", "flac", tags={"date": "2025-03-17"}),
    ):
        assert (
            resolve_start("a", read_file_tags(write_test_file(tmp_path / "a", content))).start
            is None
        )


def test_android_creation_time_is_the_end_time_in_utc(tmp_path):
    tags = {"creation_time": "2025-03-17T13:25:00Z", "com.android.version": "14"}
    content = encode_audio(
        make_stepped_tone(1),
        "mp4",
        "aac",
        tags=tags,
        muxer_options={"movflags": "use_metadata_tags"},
    )
    tags = read_file_tags(write_test_file(tmp_path / "a.m4a", content))
    assert resolve_start("Voice 001.m4a", tags, seconds=600).start == parse_berlin_time(
        "2025-03-17T14:15"
    )
    assert resolve_start("2025-03-17-14-14-58.m4a", tags, seconds=600).start == parse_berlin_time(
        "2025-03-17T14:14:58"
    )


def test_vendor_tag_distinguishes_time_from_counter():
    sony, tascam = (
        parse_tags({"encoded_by": vendor}, {}) for vendor in ("SONY IC RECORDER", "TASCAM DR-05")
    )
    assert resolve_start("250317_0012.mp3", sony).start == parse_berlin_time("2025-03-17T00:12")
    assert resolve_start("250317_1415.mp3", tascam).start is None


@pytest.mark.parametrize(
    ("mtime_setting", "start"), [("end", -600), ("start", 0), ("ignore", None)]
)
def test_mtime_setting_selects_start_end_or_ignore(mtime_setting, start):
    mtime = parse_berlin_time("2025-03-17T14:15")
    result = resolve_start(
        "REC001.WAV", settings=DirectorySettings(mtime=mtime_setting), mtime=mtime, seconds=600
    )
    assert result.start == (None if start is None else mtime + start)


def test_mtime_resolves_ambiguity_but_does_not_override_filename():
    second_occurrence = parse_berlin_time("2025-10-26T02:30+01:00")
    assert (
        resolve_start("20251026_023000.wav", mtime=second_occurrence + 60, seconds=60).start
        == second_occurrence
    )
    file_times = {"mtime": parse_berlin_time("2025-04-03T14:16"), "seconds": 60}
    for name in ("04-03-2025 14-15.m4a", "250403_0003.MP3"):
        assert resolve_start(name, **file_times).start == parse_berlin_time("2025-04-03T14:15")
    for name in ("05-06-2025 14-15.m4a", "250301_0003.MP3", "20000101_000000.wav"):
        assert resolve_start(name, **file_times).start is None


def test_directory_pattern_and_clock_error_are_applied():
    settings = DirectorySettings(pattern="%d-%m-%Y %H-%M", clock_error=90)
    assert resolve_start(
        "walk 7 04-03-2025 14-15 (2).m4a", settings=settings
    ).start == parse_berlin_time("2025-03-04T14:13:30")
    assert resolve_start("20250304_141500.wav", settings=settings).start == parse_berlin_time(
        "2025-03-04T14:13:30"
    )


def test_parts_share_a_series_and_tracks_do_not():
    def get_series_and_parts(*names, tags=None):
        results = [resolve_start(name, tags) for name in names]
        return len({result.series for result in results}), [result.part for result in results]

    timestamp, zoom = "20250317141500", Tags({"bext": "2025-03-1714:15:00"})
    assert get_series_and_parts(
        f"{timestamp}.wav", f"{timestamp}-01.wav", f"{timestamp}-10.WAV"
    ) == (1, [0, 1, 10])
    assert get_series_and_parts(f"{timestamp} part 1.mp3", f"{timestamp} part 2.mp3") == (1, [1, 2])
    assert get_series_and_parts("ZOOM0007.WAV", "ZOOM0008.WAV", tags=zoom) == (1, [7, 8])
    assert get_series_and_parts("ZOOM0007_Tr1.WAV", "ZOOM0007_Tr2.WAV", tags=zoom)[0] == 2
    assert get_series_and_parts("TASCAM_0007_1.wav", "TASCAM_0007_2.wav", tags=zoom)[0] == 2
    assert get_series_and_parts("250317_1415.mp3", "250317_1515_01.mp3")[0] == 2


@given(
    st.datetimes(datetime(2016, 1, 1), datetime(2026, 1, 1)),  # noqa: DTZ001
    st.sampled_from(["%Y%m%d_%H%M%S", "%y%m%d-%H%M%S", "%Y-%m-%d %H.%M.%S", "%d%b%Y %I-%M-%S %p"]),
    st.sampled_from(["", "REC_", "S4A01234_", "Voice "]),
    st.sampled_from(["", "-01", " walk", "_Tr2"]),
)
def test_formatted_timestamp_round_trips_through_filename(local_time, time_format, prefix, suffix):
    metadata = FileMetadata(f"{prefix}{local_time:{time_format}}{suffix}.wav", Tags())
    start = resolve_start_time(metadata, DirectorySettings(), UTC, NOW).start
    assert start == local_time.replace(microsecond=0, tzinfo=UTC).timestamp()


TOKENS = st.sampled_from([*"0123456789-_.:T +Z", "2025", "0317", "9999", "0001", "00", "mar", "pm"])
TEXT = st.lists(TOKENS, max_size=30).map("".join) | st.text(max_size=30)


@given(TEXT, TEXT, st.binary(max_size=400), st.floats(-1e13, 1e13))
def test_arbitrary_names_and_tags_give_a_start_or_a_reason(name, text, block, mtime):
    names = (b"bext", b"guan", b"wamd", b"olym", b"id3 ")
    metadata = dict.fromkeys(("date", "creation_time", "comment", "major_brand"), text)
    tags = parse_tags(metadata, dict.fromkeys(names, block))
    result = resolve_start(
        name, tags, DirectorySettings(pattern=text), sidecar=text, mtime=mtime, seconds=5
    )
    assert (
        result.reason
        if result.start is None
        else parse_berlin_time("2000-01-01") < result.start < NOW + 2e5
    )
