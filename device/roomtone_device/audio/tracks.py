"""Selects one of several audio tracks."""

from contextlib import suppress
from itertools import islice

import av
import numpy as np
from av.container import InputContainer

from roomtone_device.audio.downmix import Downmixer

_PROBE_COUNT, _FRAMES_PER_PROBE = 16, 8
_MIN_SIGNAL_RANGE = 1e-4  # Of full scale: above dither and the noise of a lossy codec.


def select_track(container: InputContainer) -> int:
    """Return the index of the audio track with the most signal, preferring the default track.

    This seeks in `container`, so decode from another.
    """
    ranks = [
        (
            _count_probes_with_signal(container, stream) if stream.cctx else -1,
            bool(stream.disposition & stream.disposition.default),
        )
        for stream in container.streams.audio
    ]
    return ranks.index(max(ranks))


def describe_track(container: InputContainer, stream: av.AudioStream) -> str:
    """State which track `stream` is, or return "" if `container` has only one."""
    indices = [track.index for track in container.streams.audio]
    if len(indices) == 1:
        return ""
    return f"Audio track {indices.index(stream.index) + 1} of {len(indices)} was read."


def _count_probes_with_signal(container: InputContainer, stream: av.AudioStream) -> int:
    signal_count, duration = 0, container.duration or 0
    for index in range(_PROBE_COUNT):
        with suppress(av.FFmpegError):
            container.seek((container.start_time or 0) + duration * index // _PROBE_COUNT)
            downmixer = Downmixer()
            signal_count += any(
                frame.samples and np.ptp(downmixer.mix_frame(frame)) > _MIN_SIGNAL_RANGE
                for frame in islice(container.decode(stream), _FRAMES_PER_PROBE)
            )
    return signal_count
