from roomtone_device.capture import archive
from roomtone_device.timestamps.clock_time import SECONDS_PER_DAY
from tests.support.audio_files import make_stepped_tone
from tests.support.diaries import MONDAY


def test_retention_deletes_only_older_files(tmp_path):
    for day in range(3):
        archive.write_audio(
            archive.get_audio_path(tmp_path, "run", day * SECONDS_PER_DAY),
            make_stepped_tone(1),
            MONDAY + day * SECONDS_PER_DAY,
        )
    archive.delete_audio_before(tmp_path, MONDAY + SECONDS_PER_DAY)
    assert sorted(day.name for day in tmp_path.glob("run/*")) == ["day-001", "day-002"]
