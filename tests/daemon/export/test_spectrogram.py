import colorsys
import io

import numpy as np
import pytest
from matplotlib.image import imread

from roomtone.export.png import encode_png
from roomtone.export.spectrogram import render_spectrogram, resample_statistics
from roomtone_device.features.frame import BAND_COUNT, STATISTICS, Frame
from tests.support.diaries import make_features


@pytest.mark.parametrize(
    ("statistic", "step", "channel"),
    [("mean_db", 20, 2), ("mean_entropy", -0.05, 1), ("relative_deviation_entropy", 0.02, 0)],
)
def test_each_statistic_changes_exactly_one_hsv_channel(statistic, step, channel):
    columns = np.zeros((len(STATISTICS), BAND_COUNT, 40), np.float32)
    columns[STATISTICS.index(statistic), :, 20:] += step
    pixels = render_spectrogram(columns)[0, :, :3] / 255
    change = np.subtract(colorsys.rgb_to_hsv(*pixels[-1]), colorsys.rgb_to_hsv(*pixels[0]))
    assert change[channel] > 0.1
    assert np.delete(change, channel) == pytest.approx([0, 0], abs=0.02)


def test_columns_without_frames_are_transparent():
    frames = [
        Frame.unpack(120 * index, 60, payload)
        for index, payload in enumerate(make_features(("Bus", 2)))
    ]
    pixels = render_spectrogram(resample_statistics(frames, 0, 240))
    assert pixels[0, :, 3].tolist() == [255, 0, 255, 0]
    assert np.array_equal(np.rint(255 * imread(io.BytesIO(encode_png(pixels)))), pixels)
