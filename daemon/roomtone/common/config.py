"""The settings and their defaults. Field names are the TOML keys that `config.toml` documents."""

from dataclasses import dataclass, field
lazy from zoneinfo import ZoneInfo

from roomtone_device.settings import DirectorySettings, MicrophoneSettings


@dataclass(frozen=True)
class GpioSettings:
    button_pin: int = 0
    led_pin: int = 0

    @property
    def is_enabled(self) -> bool:
        return bool(self.button_pin or self.led_pin)


@dataclass(frozen=True)
class DetectionSettings:
    penalty: float = 1.0


@dataclass(frozen=True)
class UploadSettings:
    settle_seconds: float = 5
    scan_seconds: float = 60


@dataclass(frozen=True)
class LinkSettings:
    listen: str = ""
    server: str = ""
    key: str = ""


@dataclass(frozen=True)
class EventSettings:
    mqtt: str = field(default="", repr=False)
    mqtt_topic: str = "roomtone"
    mqtt_allow_resume: bool = False
    webhook: str = field(default="", repr=False)
    webhook_token: str = field(default="", repr=False)


@dataclass(frozen=True)
class WebSettings:
    host: str = "127.0.0.1"
    port: int = 8737
    token: str = field(default="", repr=False)


@dataclass(frozen=True)
class Config:
    data: str = "~/.local/share/roomtone"
    zone: str = ""
    microphone: MicrophoneSettings = field(default_factory=MicrophoneSettings)
    gpio: GpioSettings = field(default_factory=GpioSettings)
    detection: DetectionSettings = field(default_factory=DetectionSettings)
    uploads: UploadSettings = field(default_factory=UploadSettings)
    folders: tuple[DirectorySettings, ...] = ()
    link: LinkSettings = field(default_factory=LinkSettings)
    events: EventSettings = field(default_factory=EventSettings)
    web: WebSettings = field(default_factory=WebSettings)

    @property
    def tzinfo(self) -> ZoneInfo | None:
        """The timezone in which times are parsed and displayed; None for the system's."""
        return ZoneInfo(self.zone) if self.zone else None
