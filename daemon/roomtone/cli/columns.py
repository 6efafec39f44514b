"""Formatters from each kind of JSON row to its table row, as {header: cell}."""

from datetime import datetime
from pathlib import Path

from roomtone.cli.context import get_context
from roomtone.cli.output import DOUBT_MARK, Row
from roomtone.common.recorder_time import get_current_time
from roomtone.common.times import format_duration, format_offset
from roomtone.storage.records import is_guessed_name, mark_guess


def format_iso_time(iso_time: str | None) -> str | None:
    """Reformat `iso_time` with a weekday and without a UTC offset. None gives None."""
    return iso_time and f"{datetime.fromisoformat(iso_time):%a %Y-%m-%d %H:%M:%S}"


def format_row_time(row: Row, key: str) -> str | None:
    """Format the time `row[key]`, with a mark if the row's date is doubtful."""
    text = format_iso_time(row[key])
    return f"{text} {DOUBT_MARK}" if text and row.get("date_doubt") else text


def _format_position(row: Row, key: str) -> str:
    """Format the time `row[key]` or, for an undated `row`, its file name and offset."""
    return (
        format_row_time(row, key)
        or f"{Path(row['file'] or '?').name} +{format_offset(row['offset'] or 0)}"
    )


def _format_age(iso_time: str) -> str:
    age = get_current_time(get_context()) - datetime.fromisoformat(iso_time).timestamp()
    return f"{format_duration(age)} ago" if age >= 0 else f"in {format_duration(-age)}"


def _format_place_doubt(row: Row) -> str | None:
    """Describe the guess of the episode `row`, or the likeliest name if it has none."""
    candidate = next(iter(row["candidates"]), None)
    if row["place"] == f"place {row['place_id']}":
        return candidate and f"sounds like {candidate}"
    if not is_guessed_name(row["place"], row["confidence"]):
        return None
    return f"{row['confidence']:.0%} sure" + (f"; or {candidate}" if candidate else "")


def _format_speech(seconds: int | None) -> str:
    return "not measured" if seconds is None else f"{seconds / 60:.0f} min"


def _format_place_speech(row: Row) -> str:
    text = _format_speech(row["speech_seconds"])
    is_partial = 0 < row["measured_visits"] < row["visits"]
    return f"{text} in {row['measured_visits']} measured" if is_partial else text


def format_boundary_row(row: Row) -> Row:
    left, entered = (mark_guess(row[key], row[f"{key}_confidence"]) for key in ("left", "entered"))
    return {
        "time": _format_position(row, "time"),
        "ago": row["time"] and _format_age(row["time"]),
        "left": left and f"{left} after {format_duration(row['stayed'])}",
        "for": entered and f"→ {entered}",
        "state": row["state"],
        "source": row["source"],
        "id": f"b{row['id']}",
    }


def format_episode_row(row: Row) -> Row:
    return {
        "from": _format_position(row, "start"),
        "to": row["end"] and row["end"][11:19],  # HH:MM:SS
        "length": format_duration(row["seconds"]),
        "place": mark_guess(row["place"], row["confidence"]),
        "speech": _format_speech(row["speech_seconds"]),
        "source": row["source"],
        "id": f"e{row['id']}",
        "note": _format_place_doubt(row),
    }


def format_conversation_row(row: Row) -> Row:
    return {
        "from": _format_position(row, "start"),
        "length": format_duration(row["seconds"]),
        "speech": format_duration(row["speech_seconds"]),
        "place": mark_guess(row["place"], row["confidence"]),
        "source": row["source"],
        "id": f"c{row['id']}",
    }


def format_place_row(row: Row) -> Row:
    has_suggestion = row["suggested_name"] and not row["named"]
    suggestion = f" ({row['suggested_name']}?)" if has_suggestion else ""
    return {
        "number": row["place_id"],
        "place": row["place"] + suggestion,
        "visits": row["visits"],
        "hours": f"{row['hours']:.1f}",
        "speech": _format_place_speech(row),
        "last seen": format_row_time(row, "last_seen"),
        "sounds like": next(iter(row["candidates"]), None),
    }


def format_episode_audio_row(row: Row) -> Row:
    return {
        "place": mark_guess(row["place"], row["confidence"]),
        "since": format_row_time(row, "start"),
        "until": format_row_time(row, "end"),
        "source": row["source"],
        "audio": row["audio"] and f"{row['audio']} +{format_offset(row['audio_offset'])}",
    }


def format_gap_row(row: Row) -> Row:
    return {
        "from": format_row_time(row, "start"),
        "length": format_duration(row["seconds"]),
        "cause": row["cause"],
        "source": row["source"],
    }


def format_source_row(row: Row) -> Row:
    return {
        "source": row["source"],
        "recordings": row["recordings"],
        "hours": f"{row['seconds'] / 3600:.1f}",
        "removed": row["removed"] or None,
        "formerly": ", ".join(row["former_names"]),
    }


def format_recording_row(row: Row) -> Row:
    return {
        "id": f"r{row['id']}",
        "start": format_row_time(row, "start") or "undated",
        "length": format_duration(row["seconds"]),
        "source": row["source"],
        "file": row["file"],
    }


def format_upload_row(row: Row) -> Row:
    return {
        "path": row["path"],
        "state": row["state"],
        "start": format_row_time(row, "start") or "undated",
        "from": row["start_from"],
        "length": format_duration(row["seconds"]),
        "source": row["source"],
        "reason": row["reason"],
    }
