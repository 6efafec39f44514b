"""Synthetic itineraries and their audio, for the demo and the tests. Uses no recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy.fft

from roomtone_device.features.frame import FRAME_SAMPLES, FRAME_SECONDS, SAMPLE_RATE
from roomtone_device.features.spectrum import Float32Array


@dataclass(frozen=True, slots=True)
class Visit:
    place: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class _PlaceModel:
    minutes: float
    """The median duration of a visit."""
    next_places: tuple[str, ...]
    level_db: float
    slope_db: float
    """The background's spectral slope, in dB per octave."""
    resonances: tuple[tuple[float, float, float], ...]
    """(frequency in Hz, width in octaves, gain in dB) of each peak."""
    speech_probability: float
    """The probability that a minute contains speech."""
    event: str
    events_per_minute: float


_PLACES = {
    "Home": _PlaceModel(
        55, ("Street",), -50, -5, ((120, 0.03, 24), (620, 0.3, 6), (2400, 0.02, 16)),
        0.15, "clink", 1,
    ),
    "Street": _PlaceModel(
        9, ("Bus", "Café", "Park", "Shop", "Office", "Home"), -36, -4,
        ((90, 0.6, 6), (1000, 0.6, 9)), 0.05, "passing", 4,
    ),
    "Bus": _PlaceModel(
        16, ("Office", "Library", "Street"), -30, -8,
        ((85, 0.05, 16), (340, 0.03, 16), (1500, 0.04, 14), (4200, 0.4, 12)), 0.1, "chime", 0.6,
    ),
    "Office": _PlaceModel(
        70, ("Street", "Café"), -46, -3, ((240, 0.4, 8), (960, 0.02, 17), (5200, 0.03, 13)),
        0.25, "typing", 3,
    ),
    "Café": _PlaceModel(
        32, ("Street", "Office"), -35, -4, ((480, 0.5, 14), (1700, 0.25, 11), (3100, 0.15, 9)),
        0.5, "clink", 9,
    ),
    "Park": _PlaceModel(
        26, ("Street", "Café"), -45, -5, ((3800, 0.2, 19), (6300, 0.08, 17)), 0.1, "bird", 12
    ),
    "Shop": _PlaceModel(
        14, ("Street",), -40, -2, ((200, 0.03, 20), (700, 0.03, 17), (1900, 0.4, -9)),
        0.2, "chime", 3,
    ),
    "Library": _PlaceModel(
        48, ("Bus", "Park"), -54, -6, ((400, 0.15, 11), (1250, 0.1, 10), (3300, 0.02, 20)),
        0.02, "typing", 1,
    ),
}  # fmt: skip
_MIN_VISIT_SECONDS = 300
_CROSSFADE_SECONDS = 3  # Between consecutive visits.
_LOOP_SAMPLES = 4 * FRAME_SAMPLES // 3
_TELEVISION_GAIN_DB = 6  # Of each of its overlapping phrases, relative to the place.
_SPEECH_LEVEL_DB = -28


def generate_itinerary(seed: int, hours: float) -> list[Visit]:
    """Return `hours` of visits that start at Home, with times in seconds from the start."""
    rng = np.random.default_rng(seed)
    visits: list[Visit] = []
    place, start, total_seconds = "Home", 0.0, hours * 3600
    while start < total_seconds:
        # Shorten the visits of a short itinerary, so that it still has several places.
        median_seconds = min(60 * _PLACES[place].minutes, total_seconds / 5)
        end = start + round(max(_MIN_VISIT_SECONDS, median_seconds * rng.lognormal(0, 0.35)))
        visits.append(
            Visit(place, start, end if end < total_seconds - _MIN_VISIT_SECONDS else total_seconds)
        )
        recent_places = {visit.place for visit in visits[-3:]} - {"Street"}
        next_places = _PLACES[place].next_places
        place = str(
            rng.choice([name for name in next_places if name not in recent_places] or next_places)
        )
        start = visits[-1].end
    return visits


def synthesize_audio(
    visits: Sequence[Visit], seed: int, television_span: tuple[float, float] | None = None
) -> Iterator[Float32Array]:
    """Yield 16 kHz mono audio for `visits`, one minute at a time.

    Within a visit, speech, short events and level drift occur that are not boundaries.
    """
    rng = np.random.default_rng(seed)
    sample_count = round(visits[-1].end * SAMPLE_RATE)
    drift_db, has_speech = 0.0, False
    for first_sample in range(0, sample_count, FRAME_SAMPLES):
        start = first_sample / SAMPLE_RATE
        minute = np.zeros(FRAME_SAMPLES, np.float32)
        previous_drift_db, drift_db = drift_db, 0.85 * drift_db + rng.normal(0, 0.7)
        for visit in visits:
            if (
                visit.start - _CROSSFADE_SECONDS < start + FRAME_SECONDS
                and start < visit.end + _CROSSFADE_SECONDS
            ):
                place = _PLACES[visit.place]
                # A Markov chain: most minutes keep the previous minute's speech state.
                has_speech = (
                    has_speech if rng.random() < 0.6 else rng.random() < place.speech_probability
                )
                scene = _synthesize_scene(
                    visit.place, np.linspace(previous_drift_db, drift_db, FRAME_SECONDS), rng
                )
                if has_speech:
                    _add_events(scene, "phrase", 14, _SPEECH_LEVEL_DB, rng)
                if television_span and television_span[0] <= start < television_span[1]:
                    _add_events(scene, "phrase", 90, place.level_db + _TELEVISION_GAIN_DB, rng)
                _apply_crossfades(scene, start, visit, visits[-1].end)
                minute += scene
        yield minute[: sample_count - first_sample]


def _synthesize_scene(name: str, drift_db: np.ndarray, rng: np.random.Generator) -> Float32Array:
    """Return one minute of a place's background and events. `drift_db` has a value per second."""
    place = _PLACES[name]
    offset = rng.integers(_LOOP_SAMPLES - FRAME_SAMPLES)
    seconds = _synthesize_background(name)[offset : offset + FRAME_SAMPLES].reshape(
        FRAME_SECONDS, SAMPLE_RATE
    )
    scene: Float32Array = (seconds * _db_to_amplitude(place.level_db + drift_db)[:, None]).ravel()
    _add_events(scene, place.event, place.events_per_minute, place.level_db + 6, rng)
    return scene


def _add_events(
    scene: Float32Array, kind: str, rate: float, level_db: float, rng: np.random.Generator
) -> None:
    """Add a Poisson number of events, with mean `rate`, at random offsets in `scene`."""
    for _ in range(rng.poisson(rate)):
        event = _synthesize_event(kind, int(rng.integers(12)))
        offset = rng.integers(len(scene) - len(event))
        scene[offset : offset + len(event)] += (
            _db_to_amplitude(level_db + rng.uniform(-5, 3)) * event
        )


def _apply_crossfades(
    scene: Float32Array, start: float, visit: Visit, total_seconds: float
) -> None:
    """Mute `scene` outside `visit`, with equal-power crossfades at its edges."""
    fades_in = visit.start > 0 and start < visit.start + _CROSSFADE_SECONDS
    fades_out = visit.end < total_seconds and start + FRAME_SECONDS > visit.end - _CROSSFADE_SECONDS
    if fades_in or fades_out:
        time = np.arange(len(scene), dtype=np.float32) / SAMPLE_RATE
        edge_distance = np.minimum(
            time - (visit.start - start) if fades_in else _CROSSFADE_SECONDS,
            (visit.end - start) - time if fades_out else _CROSSFADE_SECONDS,
        )
        scene *= np.sqrt(np.clip(0.5 + edge_distance / _CROSSFADE_SECONDS, 0, 1))


def _db_to_amplitude(db: float | np.ndarray) -> Float32Array:
    return np.asarray(10 ** (db / 20), np.float32)


@cache
def _synthesize_background(name: str) -> Float32Array:
    place = _PLACES[name]
    rng = np.random.default_rng(list(_PLACES).index(name))
    return _shape_spectrum(
        rng.standard_normal(_LOOP_SAMPLES, np.float32), place.slope_db, place.resonances
    )


def _shape_spectrum(
    source: np.ndarray, slope_db: float, resonances: Sequence[tuple[float, float, float]]
) -> Float32Array:
    """Return `source` filtered by `slope_db` per octave and `resonances`, at unit power."""
    frequency_hz = scipy.fft.rfftfreq(len(source), 1 / SAMPLE_RATE).astype(np.float32)
    octave = np.log2(np.maximum(frequency_hz, 50))
    gain_db = slope_db * octave
    for center_hz, width_octaves, peak_db in resonances:
        gain_db += peak_db / (1 + np.square((octave - np.log2(center_hz)) / width_octaves))
    filtered = scipy.fft.irfft(
        scipy.fft.rfft(source) * _db_to_amplitude(gain_db) * (frequency_hz > 30), len(source)
    )
    return np.asarray(filtered / filtered.std(), np.float32)


@cache
def _synthesize_event(kind: str, variant: int) -> Float32Array:
    """Return one `variant` of a short event of this `kind`, at unit power."""
    rng = np.random.default_rng([variant, *kind.encode()])
    seconds = {"passing": 6, "phrase": 2.5, "typing": 3}.get(kind, 1)
    time = np.arange(int(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    envelope = np.sin(np.pi * time / seconds) ** 2
    noise = rng.standard_normal(len(time))
    pitch_factor = rng.uniform(0.8, 1.25)

    def make_tone(frequency_hz: float | np.ndarray) -> np.ndarray:
        cycles = np.cumsum(np.broadcast_to(frequency_hz * pitch_factor, time.shape)) / SAMPLE_RATE
        return np.asarray(np.sin(2 * np.pi * cycles))

    match kind:
        case "phrase":  # A sawtooth with vibrato, through two alternating formant filters.
            cycles = (
                np.cumsum(150 * pitch_factor * (1 + 0.12 * np.sin(5 * time + variant)))
                / SAMPLE_RATE
            )
            sawtooth = cycles % 1 - 0.5 + 0.03 * noise
            syllables = np.sin(2 * np.pi * rng.uniform(1.7, 2.3) * time)
            waveform = np.sqrt(envelope) * sum(
                _shape_spectrum(
                    sawtooth, -3, ((first_formant_hz, 0.25, 16), (second_formant_hz, 0.15, 18))
                )
                * np.maximum(sign * syllables, 0) ** 2
                for sign, first_formant_hz, second_formant_hz in ((1, 700, 1200), (-1, 350, 2200))
            )
        case "passing":
            waveform = _shape_spectrum(noise, -4, ((900 * pitch_factor, 0.7, 10),)) * envelope**2
        case "typing":
            keystroke_envelope = (
                np.exp(-90 * (time % 0.15)) * (rng.random(21) < 0.7)[(time / 0.15).astype(int)]
            )
            waveform = (
                _shape_spectrum(noise, 0, ((2500 * pitch_factor, 0.5, 12),)) * keystroke_envelope
            )
        case "bird":
            waveform = (
                make_tone(3400 + 5000 * (time % 0.2)) * np.sin(5 * np.pi * time) ** 6 * envelope
            )
        case "clink":
            waveform = (
                (make_tone(2600) + make_tone(4150) / 2 + make_tone(5900) / 3)
                * np.exp(-14 * time)
                * time**0.2
            )
        case _:
            waveform = (make_tone(880) + make_tone(1320) / 2) * np.exp(-6 * time) * time**0.3
    return np.asarray(waveform / waveform.std() / (3 if kind == "clink" else 1), np.float32)
