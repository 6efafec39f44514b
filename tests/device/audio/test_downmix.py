import av
import numpy as np
import pytest

from roomtone_device.audio.downmix import Downmixer

LEFT, RIGHT = np.random.default_rng(0).normal(0, 0.05, (2, 32_768)).astype(np.float32)
DITHER = np.random.default_rng(1).integers(-1, 2, len(LEFT)) / 32_768


@pytest.mark.parametrize("block_length", [1024, len(LEFT)])
@pytest.mark.parametrize(
    ("channels", "expected"),
    [
        ([LEFT, RIGHT], (LEFT + RIGHT) / 2),
        ([LEFT, LEFT / 100], LEFT * 0.505),
        ([LEFT, -LEFT], LEFT),
        ([LEFT, RIGHT / 2 - LEFT], LEFT - RIGHT / 4),
        ([0 * LEFT, RIGHT], RIGHT),
        ([DITHER, RIGHT], RIGHT),
        ([0 * LEFT, LEFT, -LEFT, 0 * LEFT], LEFT),
        ([0 * LEFT, 0 * LEFT], 0 * LEFT),
    ],
)
def test_live_channels_are_averaged_in_phase(channels, expected, block_length):
    downmixer, blocks = Downmixer(), []
    for block in np.split(np.array(channels, np.float32), len(LEFT) // block_length, axis=1):
        layout = {2: "stereo", 4: "quad"}[len(channels)]
        frame = av.AudioFrame.from_ndarray(block.copy(), "fltp", layout)
        frame.sample_rate = 16_000
        blocks.append(downmixer.mix_frame(frame))
    np.testing.assert_allclose(np.concatenate(blocks), expected, atol=1e-4)
