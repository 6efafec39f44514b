"""Measure muting, and the effect of a television, on clips and voices that training did not use.

python bench/speech/report.py HELD_OUT_CLIPS VOICES DAYS

DAYS has day-N.wav, 16 kHz mono, and day-N.speech.txt, an Audacity track of its spoken turns.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
from mixtures import add_reverberation, list_clips, list_voices, read_all_samples

from roomtone.detection.conversations import group_speech
from roomtone_device.audio import reader
from roomtone_device.features.frame import FRAME_SAMPLES, FRAME_SECONDS, SAMPLE_RATE
from roomtone_device.features.framer import MinuteBuffer, compute_frame
from roomtone_device.features.spectrum import Float32Array
from roomtone_device.features.speech_muting import find_muted_samples

ROOM_LEVEL_DB = -48


def report_muting(day_directory: Path, hour: int) -> None:
    counts, start_seconds = np.zeros(4), 3600 * (hour - 1)
    for path in sorted(day_directory.glob("day-*.wav")):
        buffer = MinuteBuffer()
        minutes = (
            minute
            for block in reader.read_samples(path, start_seconds)
            for minute in buffer.push(block)
        )
        is_muted = np.concatenate(list(map(find_muted_samples, islice(minutes, 60))))
        is_spoken = np.zeros_like(is_muted)
        turns = np.loadtxt(path.with_suffix(".speech.txt"), usecols=(0, 1), ndmin=2)
        for start, end in ((turns - start_seconds).clip(0) * SAMPLE_RATE).astype(int):
            is_spoken[start:end] = True
        counts += np.bincount(2 * is_spoken[::160] + is_muted[::160], minlength=4)
    other_kept, other_muted, spoken_kept, spoken_muted = counts
    print(f"Spoken seconds that are not muted: {spoken_kept / (spoken_kept + spoken_muted):.2%}")
    print(f"Other audio that is muted: {other_muted / (other_kept + other_muted):.1%}")


def report_voices(
    name: str, voices: list[Path], places: list[Path], gain_db: float, reverberation_db: float
) -> None:
    """Play each of `places` for a minute, with a voice throughout at `gain_db` above it."""
    rng, covered_seconds, muted_fractions = np.random.default_rng(0), 0.0, []
    for index, place in enumerate(places):
        voice = add_reverberation(_read_minute(voices[index % len(voices)]), reverberation_db, rng)
        samples = _read_minute(place) + voice / voice.std() * 10 ** (gain_db / 20)
        samples *= 10 ** (ROOM_LEVEL_DB / 20)
        mask = compute_frame(samples).speech_mask or 0
        groups = group_speech(second for second in range(FRAME_SECONDS) if mask >> second & 1)
        covered_seconds += sum(group.end - group.start for group in groups)
        muted_fractions.append(find_muted_samples(samples).mean())
    print(
        f"{name}, {gain_db:+} dB: {covered_seconds / FRAME_SECONDS / len(places):.0%} counts as "
        f"conversation, {np.mean(muted_fractions):.1%} is muted"
    )


def _read_minute(path: Path) -> Float32Array:
    samples = read_all_samples(path)
    return np.resize(samples / samples.std(), FRAME_SAMPLES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("clips", "voices", "days"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--hour", type=int, default=1, help="The hour of each day to mute.")
    args = parser.parse_args()
    report_muting(args.days, args.hour)
    places, readers = list_clips(args.clips, "place")[::3], list_clips(args.clips, "speech")
    report_voices("Telephone voices", list_voices(args.voices, is_held_out=True), places, 12, -40)
    for gain_db in (12, 6, 0, -6):
        report_voices("Television", readers, places, gain_db, 0)


if __name__ == "__main__":
    main()
