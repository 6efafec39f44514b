import numpy as np
import pytest

from roomtone.analysis.evaluation import LabelledRecording
from roomtone.papers import excerpts
from tests.support.walk import write_wave

SAMPLE_RATE = 16_000


def test_excerpts_are_centered_on_isolated_boundaries(tmp_path):
    ramp = np.arange(100 * SAMPLE_RATE) / (100 * SAMPLE_RATE)
    path = write_wave(tmp_path / "ramp.wav", [ramp])
    path.with_suffix(".txt").write_text("4\n20\n32\n50\n55\n80\n95\n")
    audio_excerpts = list(
        excerpts.extract_labelled_excerpts(
            [LabelledRecording.load(path, None, None)], lambda fraction: None
        )
    )
    assert [len(excerpt) for excerpt in audio_excerpts] == [20 * SAMPLE_RATE] * 3
    assert [100 * excerpt[10 * SAMPLE_RATE] for excerpt in audio_excerpts] == pytest.approx(
        [20, 32, 80], abs=0.01
    )
