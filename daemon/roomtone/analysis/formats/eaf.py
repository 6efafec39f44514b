"""ELAN annotation documents, through pympi. Their times are in milliseconds."""

import mimetypes
from collections.abc import Sequence
from pathlib import Path

from pympi.Elan import Eaf, to_string

from roomtone.analysis.label import PLACE_TIER, Label, Tiers


def read_tiers(path: Path) -> Tiers:
    """Read the tiers of `path`, without the annotations that are not aligned to a time."""
    document = Eaf(path.absolute(), suppress_version_warning=True)
    return {
        tier: [
            Label(start / 1000, end / 1000, (name or "").strip())
            for start, end, name, *_ in document.get_annotation_data_for_tier(tier)
            if start is not None and end is not None
        ]
        for tier in document.get_tier_names()
    }


def format_labels(labels: Sequence[Label], audio_path: Path) -> str:
    """Return a document with one tier, which links to `audio_path`."""
    document = Eaf(author="roomtone")
    document.rename_tier("default", PLACE_TIER)
    media_type = mimetypes.guess_file_type(audio_path)[0] or "audio/*"
    # ELAN draws a waveform only for this spelling of the WAV type.
    media_type = "audio/x-wav" if audio_path.suffix.lower() == ".wav" else media_type
    document.add_linked_file(audio_path.absolute().as_uri(), mimetype=media_type)
    for label in labels:
        start, end = round(label.start * 1000), round(label.end * 1000)
        document.add_annotation(PLACE_TIER, start, end, label.name)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{to_string(document)}'
