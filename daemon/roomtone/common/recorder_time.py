"""The current time on the clock that dates the microphone's frames."""

import time

from roomtone.common.context import AppContext
lazy from roomtone_device.capture.recorder_clock import get_recorder_time


def get_current_time(context: AppContext) -> float:
    """Return the Unix time that "now" means in the diary, including a `clock set` correction."""
    paths = context.data_directory.capture_paths
    if not (paths.state.exists() or paths.true_time.exists()):
        return time.time()
    return get_recorder_time(paths, context.config.microphone).timestamp
