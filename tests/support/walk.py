"""Test recordings for the analysis commands."""

import wave

import numpy as np

from roomtone.demo.synthetic import Visit, synthesize_audio

WALK_VISITS = [Visit("Library", 0, 720), Visit("Bus", 720, 1380), Visit("Park", 1380, 2040)]


def write_wave(path, blocks):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        for block in blocks:
            file.writeframes((np.clip(block, -1, 1) * 32767).astype("<i2").tobytes())
    return path


def make_filtered_noise(taps, seconds):
    white_noise = np.random.default_rng(len(taps)).normal(0, 0.05, seconds * 16_000)
    return np.convolve(white_noise, taps, "same")


def write_single_change(directory):
    """Write join.wav: 3 s of low-pass noise, then 4 s of high-pass noise."""
    blocks = [make_filtered_noise([1, 1, 1], 3), make_filtered_noise([1, -1], 4)]
    return write_wave(directory / "join.wav", blocks)


def write_walk(directory):
    """Write walk.wav and its Audacity labels, walk.txt, to `directory`."""
    (directory / "walk.txt").write_text(
        "".join(f"{visit.start}\t{visit.end}\t{visit.place}\n" for visit in WALK_VISITS)
    )
    return write_wave(directory / "walk.wav", synthesize_audio(WALK_VISITS, 0))
