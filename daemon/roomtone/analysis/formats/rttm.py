"""RTTM files, through pyannote. A place takes the role of a speaker."""

import re
from collections.abc import Sequence
from pathlib import Path

from roomtone.analysis.label import Label, Tiers
from roomtone.common.text import sanitize_text
from roomtone_device.errors import RoomtoneError

try:
    from pyannote.core import Annotation, Segment
    from pyannote.database.util import load_rttm
except ImportError:
    raise RoomtoneError(
        'RTTM needs the `rttm` extra. Run `pip install ".[rttm]"` in the clone of roomtone.'
    ) from None


def read_tiers(path: Path) -> Tiers:
    """Read the SPEAKER lines of `path`, with a tier for each file ID."""
    annotations = load_rttm(path)  # type: ignore[no-untyped-call]
    tiers = {
        file_id: [
            Label(segment.start, segment.end, name if isinstance(name, str) else "")
            for segment, _, name in annotation.itertracks(yield_label=True)
        ]
        for file_id, annotation in annotations.items()
    }
    # pyannote silently drops a line whose duration is missing, zero or negative.
    lines = path.read_text("utf-8-sig").splitlines()
    line_count = sum(line.split()[:1] == ["SPEAKER"] for line in lines)
    if invalid_count := line_count - sum(map(len, tiers.values())):
        raise ValueError(f"{invalid_count} SPEAKER lines lack a file ID or a positive duration")
    return tiers


def format_labels(labels: Sequence[Label], audio_path: Path) -> str:
    """Return a SPEAKER line for each label. The file ID is the stem of `audio_path`."""
    annotation = Annotation(uri=_escape_field(audio_path.stem))
    for index, label in enumerate(labels):
        annotation[Segment(label.start, label.end), index] = _escape_field(label.name)
    return str(annotation.to_rttm())


def _escape_field(text: str) -> str:
    # RTTM has no escape sequence. Whitespace delimits fields, and readers treat " as a quote.
    return re.sub(r'[\s"]', "_", sanitize_text(text))
