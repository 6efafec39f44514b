"""A sound card with one fixed format, which real ALSA and PortAudio open: see sound_card.c."""

import subprocess
from pathlib import Path

import numpy as np

from tests.support.tools import require_tool, skip_or_fail

_BYTES_BY_FORMAT = {"S16_LE": 2, "S24_3LE": 3, "S32_LE": 4}


def compile_plugin(directory):
    if not Path("/usr/include/alsa/pcm_external.h").exists():
        skip_or_fail("ALSA's headers are not installed: apt install libasound2-dev")
    source_path, library_path = Path(__file__).with_suffix(".c"), directory / "sound_card.so"
    options = "-shared", "-fPIC", "-DPIC", "-o", library_path
    subprocess.run([require_tool("gcc"), *options, source_path, "-lasound"], check=True)
    return library_path


class SoundCard:
    """The device `i2s`, for processes whose ALSA_CONFIG_PATH is `config_path`."""

    def __init__(self, directory, library_path):
        self.config_path, self._samples_path = directory / "alsa.conf", directory / "samples.raw"
        self._library_path = library_path

    def configure(
        self, channels, sample_format="S32_LE", *, rate=48_000, is_card_0=True, speed=1, errno=0
    ):
        """Loop `channels`, each an array in ±1. On card 0, `default` converts any format."""
        samples = (np.column_stack(channels) * (2**31 - 1)).astype("<i4")
        sample_bytes = samples.view(np.uint8).reshape(-1, 4)
        self._samples_path.write_bytes(
            sample_bytes[:, -_BYTES_BY_FORMAT[sample_format] :].tobytes()
        )
        default_device = "type plug; slave.pcm i2s" if is_card_0 else "type hw; card 31"
        self.config_path.write_text(
            f"""pcm_type.sound_card.lib "{self._library_path}"
            pcm.default {{ {default_device} }}
            pcm.i2s {{
                type sound_card; file "{self._samples_path}"; format {sample_format}; rate {rate}
                channels {len(channels)}; speed {speed}; errno {errno}
            }}"""
        )
