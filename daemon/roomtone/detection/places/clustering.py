"""The first level of the place model: groups the spans of one timeline by sound, in time order.

No edit is an input, and a span's cluster depends only on the spans before it, except that the
first `WARMUP_SPANS` estimate the recorder's signature together.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from roomtone.detection.places.parameters import PlaceParameters
from roomtone.detection.places.profiles import (
    PROFILE_LENGTH,
    add_fine_structure,
    compute_band_log_odds,
    compute_band_profile,
    compute_match_log_odds,
    merge_profiles,
)
from roomtone.detection.places.recorder_signature import remove_recorder_signature
from roomtone.detection.places.samples import SpanSamples
from roomtone_device.features.spectrum import Float32Array

MEMORY_SPANS = 4000
"""A cluster that was not heard in this many spans, about three months, is not matched again."""
SIGNATURE_WINDOW_SPANS = 32
WARMUP_SPANS = 12


class SoundSpan(NamedTuple):
    id: int
    samples: SpanSamples
    is_adjacent: bool
    """Whether it begins where the previous span ends."""


class Cluster(NamedTuple):
    id: int
    """The id of its first span."""
    size: int
    profile: Float32Array


class Membership(NamedTuple):
    span_id: int
    profile: Float32Array
    cluster: Cluster
    """Including this span."""
    confidence: float


class ClusterHistory(NamedTuple):
    """What the spans before a restart leave behind. It is empty, or has `WARMUP_SPANS`."""

    clusters: Sequence[tuple[Cluster, int]] = ()
    """Each with the number of spans since its last one, in descending order of that number."""
    recent_spans: Sequence[tuple[Float32Array, Float32Array | None]] = ()
    """The profile and the spectrum of each of the last `SIGNATURE_WINDOW_SPANS`."""


def cluster_spans(
    spans: Iterable[SoundSpan],
    history: ClusterHistory,
    parameters: PlaceParameters,
    *,
    is_single_file: bool = False,
) -> Iterator[Membership]:
    """Give each of `spans` the likeliest earlier cluster, or a new one if that is likelier.

    With `is_single_file`, the recorder's other files are on other timelines. A file of one span
    then has no fingerprint, because its hum cannot be told from its place.
    """
    clusters = [cluster for cluster, _ in history.clusters]
    last_indices = [-1 - age for _, age in history.clusters]
    # Row 0 is the previous span, and the clusters follow.
    references = np.zeros((1 + 2 * len(clusters) + 1, PROFILE_LENGTH), np.float32)
    for row, cluster in enumerate(clusters, 1):
        references[row] = cluster.profile
    if history.recent_spans:
        references[0] = history.recent_spans[-1][0]
    slot = len(clusters) - 1
    profiles = _iter_profiles(spans, history, parameters, is_single_file)
    for index, (span, profile) in enumerate(profiles):
        scores = compute_match_log_odds(profile[None], references[: 1 + len(clusters)], parameters)
        log_odds = np.concatenate([scores[0, 1:], [0]])  # The last state is a new cluster.
        if span.is_adjacent:  # The place may sound as it just did, and not as it usually does.
            log_odds[slot] = max(log_odds[slot], scores[0, 0])
        is_expired = np.less(last_indices, index - MEMORY_SPANS)
        log_odds[:-1][is_expired] = -np.inf
        slot = int(log_odds.argmax())
        confidence = 1 / float(np.exp(log_odds - log_odds[slot]).sum())
        if slot < len(clusters):
            old = clusters[slot]
            cluster = Cluster(old.id, old.size + 1, merge_profiles(old.profile, profile))
        else:
            cluster = Cluster(span.id, 1, profile)
            slot = int(is_expired.argmax()) if is_expired.any() else slot
        clusters[slot : slot + 1], last_indices[slot : slot + 1] = [cluster], [index]
        if len(clusters) >= len(references):
            references = np.vstack([references, references])
        references[0], references[1 + slot] = profile, cluster.profile
        yield Membership(span.id, profile, cluster, confidence)


def is_linkable(cluster_size: int) -> bool:
    """Return whether other timelines compare with a cluster at this size: 1, 2, 4, 8 and so on."""
    return cluster_size & (cluster_size - 1) == 0


def compute_link_log_odds(
    first_profiles: Float32Array, cluster_profiles: Float32Array, parameters: PlaceParameters
) -> Float32Array:
    """Return the log odds that each new cluster continues each cluster of another timeline."""
    log_odds = compute_match_log_odds(first_profiles, cluster_profiles, parameters)
    return log_odds + parameters.other_recorder_bias


def _iter_profiles(
    spans: Iterable[SoundSpan],
    history: ClusterHistory,
    parameters: PlaceParameters,
    is_single_file: bool,
) -> Iterator[tuple[SoundSpan, Float32Array]]:
    pairs = ((span, compute_band_profile(span.samples, parameters)) for span in spans)
    warmup = [] if history.recent_spans else list(islice(pairs, WARMUP_SPANS))
    window = deque(history.recent_spans, SIGNATURE_WINDOW_SPANS)
    window.extend((profile, span.samples.spectrum) for span, profile in warmup)
    for index, (span, profile) in enumerate(chain(warmup, pairs)):
        if (spectrum := span.samples.spectrum) is not None:
            others = [pair for pair in window if pair[1] is not None and pair[1] is not spectrum]
            if others or not is_single_file:
                references = np.array([profile, *(other for other, _ in others)])
                is_different = compute_band_log_odds(profile[None], references, parameters)[0] < 0
                spectra = np.array([spectrum, *(other for _, other in others)])
                structure = remove_recorder_signature(spectra, is_different)
                profile = add_fine_structure(profile, structure, span.samples.fingerprint_count)
        if index >= len(warmup):
            window.append((profile, spectrum))
        yield span, profile
