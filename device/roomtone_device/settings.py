"""Settings of the device package. `config.toml` documents each field."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class MicrophoneSettings:
    device: str = ""
    sample_rate: int = 0
    channels: int = 0
    sample_format: Literal["", "int16", "int24", "int32", "float32"] = ""
    source: str = "microphone"
    keep_audio: bool = True
    keep_audio_days: float = 0
    mute_speech: bool = False
    min_free_mb: float = 500
    quiet_hours: tuple[str, ...] = ()
    trust_clock: bool = False


@dataclass(frozen=True)
class DirectorySettings:
    """An upload directory, and the properties of the pocket recorder whose files it receives."""

    path: str = ""
    source: str = ""
    zone: str = ""
    pattern: str = ""
    clock_error: float = 0
    mtime: Literal["end", "start", "ignore"] = "end"
    dock: str = ""
    keep_copies: Literal["forever", "like_microphone", "until_ingested"] = "forever"
