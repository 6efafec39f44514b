"""The stored form of a detector: a version header and zlib-compressed JSON.

Checkpoints in the database hold this format, so its keys are independent of the Python names.
"""

import json
import zlib

import numpy as np

from roomtone.detection.beam_search import BeamSearch
from roomtone.detection.events import Event
from roomtone.detection.observation_models import BandModel, ObservationModel, TableModel
from roomtone.detection.state import DetectorState, ProvisionalBoundary
from roomtone_device.features.frame import Frame

# Increment the version with any change to the stored state or to the detected boundaries.
SNAPSHOT_HEADER = b"roomtone detector 3\n"

# Stored key -> `BeamSearch` attribute.
_SEARCH_ARRAY_KEYS = {"means": "means", "variances": "variances", "costs": "costs"}
_SEARCH_KEYS = _SEARCH_ARRAY_KEYS | {
    "cuts": "boundary_times",
    "scores": "boundary_scores",
    "young": "immature_slots",
    "best": "best_slot",
    "former": "reference_slot",
    "rows": "row_count",
}
_EMPTY_DOCUMENT: dict[str, object] = {
    "counts": [0, 0, 0],
    "rows": [],
    "starts": [],
    "frames": [],
    "provisional": [],
    "search": None,
}


def encode_snapshot(
    penalty: float, model: ObservationModel | None, state: DetectorState | None
) -> bytes:
    document = _EMPTY_DOCUMENT
    if model and state:
        search = {key: getattr(state.search, name) for key, name in _SEARCH_KEYS.items()}
        document = {
            "counts": [state.row_count, state.recalibration_row_count, state.last_event_id],
            "rows": state.rows,
            "starts": state.row_starts,
            "frames": [
                (frame.start, frame.seconds, frame.pack().hex()) for frame in model.buffered_frames
            ],
            "fingerprints": [(frame.fingerprint or b"").hex() for frame in model.buffered_frames],
            "provisional": [
                (start, count, (event.id, event.state, event.time, event.announced, event.score))
                for start, count, event in state.provisional
            ],
            "search": [state.whitener, search],
        }
    text = json.dumps({"penalty": penalty} | document, default=lambda array: array.tolist())
    return SNAPSHOT_HEADER + zlib.compress(text.encode(), level=1)


def decode_snapshot(snapshot: bytes) -> tuple[float, ObservationModel | None, DetectorState | None]:
    """Return the arguments of `encode_snapshot`. Model and state are None before the first row."""
    if not snapshot.startswith(SNAPSHOT_HEADER):
        raise ValueError(
            "The snapshot is from another version of the detector: "
            f"header={snapshot[: len(SNAPSHOT_HEADER)]!r}, expected {SNAPSHOT_HEADER!r}."
        )
    document = json.loads(zlib.decompress(snapshot.removeprefix(SNAPSHOT_HEADER)))
    if not document["search"]:
        return document["penalty"], None, None
    whitener, stored_search = document["search"]
    stored_search |= {key: np.array(stored_search[key]) for key in _SEARCH_ARRAY_KEYS}
    row_count, recalibration_row_count, last_event_id = document["counts"]
    state = DetectorState(
        whitener=np.array(whitener),
        search=BeamSearch(**{name: stored_search[key] for key, name in _SEARCH_KEYS.items()}),
        rows=list(np.array(document["rows"])),
        row_starts=document["starts"],
        row_count=row_count,
        recalibration_row_count=recalibration_row_count,
        last_event_id=last_event_id,
        provisional=[
            ProvisionalBoundary(start, count, Event(*event_fields))
            for start, count, event_fields in document["provisional"]
        ],
    )
    fingerprints = document.get("fingerprints") or [""] * len(document["frames"])
    frames = [
        Frame.unpack(start, seconds, bytes.fromhex(features), bytes.fromhex(fingerprint) or None)
        for (start, seconds, features), fingerprint in zip(
            document["frames"], fingerprints, strict=True
        )
    ]
    # The format has no key for the model type. Only `BandModel` stores frames.
    return document["penalty"], BandModel(frames) if frames else TableModel(), state
