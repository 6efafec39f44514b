"""Serializes labels in the formats of annotation tools."""

from collections.abc import Sequence
from pathlib import Path

from roomtone.common.text import sanitize_text
lazy from roomtone.analysis.formats import eaf, elan_text, rttm, textgrid
lazy from roomtone.analysis.label import Label

SUFFIXES_BY_LABEL_FORMAT = {
    "audacity": ".txt",
    "textgrid": ".TextGrid",
    "eaf": ".eaf",
    "elan-text": ".tsv",
    "rttm": ".rttm",
}


def format_audacity_track(labels: Sequence[Label]) -> str:
    return "".join(
        f"{label.start:.6f}\t{label.end:.6f}\t{sanitize_text(label.name)}\n" for label in labels
    )


def format_labels(
    format_name: str, labels: Sequence[Label], duration_seconds: float, audio_path: Path
) -> str:
    """Serialize the disjoint regions `labels` of `audio_path`, which lasts `duration_seconds`."""
    if format_name == "audacity":
        return format_audacity_track(labels)
    # The other formats have a resolution of 1 ms, and forbid an empty region.
    labels = [
        Label(round(label.start, 3), round(label.end, 3), sanitize_text(label.name))
        for label in labels
        if round(label.start, 3) < round(label.end, 3)
    ]
    match format_name:
        case "textgrid":
            return textgrid.format_labels(labels, round(duration_seconds, 3))
        case "eaf":
            return eaf.format_labels(labels, audio_path)
        case "rttm":
            return rttm.format_labels(labels, audio_path)
        case _:
            return elan_text.format_labels(labels)
