"""The files of the data directory that capture uses."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class CapturePaths:
    """The paths of the audio archive, the state file and the pause file."""

    audio: Path
    state: Path
    pause: Path

    @property
    def true_time(self) -> Path:
        """The file that holds the time that the user stated during this boot."""
        return self.state.with_name("clock.json")

    @property
    def input_request(self) -> Path:
        """While it exists, capture measures its input, and then writes `input_report`."""
        return self.state.with_name("run") / "input.request"

    @property
    def input_report(self) -> Path:
        return self.input_request.with_suffix(".json")
