"""Encoding and validation of the wire format."""

import json
import random
import struct
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomtone.transport.validation import decode_and_validate
from roomtone_device.protocol.messages import (
    ClockStepMessage,
    FrameMessage,
    MalformedMessageError,
    UploadStatusMessage,
    decode_message,
    encode_message,
)
from tests.support.diaries import (
    MONDAY,
    make_features,
    make_frame_messages,
    make_upload_messages,
    store_messages,
)

timestamps = st.floats(0, 2**32)
names = st.text(min_size=1, max_size=50)
keys = st.from_regex(r"[0-9a-z][0-9a-z-]{0,20}", fullmatch=True)
messages = st.one_of(
    st.builds(
        FrameMessage,
        names,
        keys,
        st.none() | timestamps,
        timestamps,
        st.floats(0.01, 60),
        st.binary(),
    ),
    st.builds(
        UploadStatusMessage,
        names,
        keys,
        names,
        st.just("done"),
        start=st.none() | timestamps,
        reason=names,
    ),
    st.builds(ClockStepMessage, names, names, timestamps, timestamps),
)


@given(messages)
def test_message_round_trips(message):
    assert decode_message(encode_message(message)) == message


def encode_with_header_changes(message, **changes):
    data = encode_message(message)
    body_offset = 6 + struct.unpack_from(">H", data, 4)[0]
    header = json.dumps(json.loads(data[6:body_offset]) | changes).encode()
    return data[:4] + struct.pack(">H", len(header)) + header + data[body_offset:]


@pytest.mark.parametrize(
    "changes",
    [
        {"recording": "../elsewhere"},
        {"recording": "abc\n"},
        {"source": ""},
        {"source": "\ud800"},
        {"seconds": 61},
        {"offset": -1},
        {"origin": float("nan")},
        {"origin": 1e300},
        {"offset": None},
        {"extra": 1},
    ],
    ids=ascii,
)
def test_invalid_header_field_is_rejected(changes):
    with pytest.raises(MalformedMessageError):
        decode_message(
            encode_with_header_changes(
                make_frame_messages(make_features(("Home", 1)))[0], **changes
            )
        )


@pytest.mark.parametrize(
    ("data", "expected_text"),
    [
        (bytes(40_000), "40000 bytes"),
        (b"RT\1M\x7d\0" + b"[" * 32_000, "not JSON"),
        (b"", "0 bytes"),
    ],
    ids=["oversized", "nested", "empty"],
)
def test_decode_error_names_the_cause(data, expected_text):
    with pytest.raises(MalformedMessageError, match=expected_text):
        decode_message(data)


def test_header_key_is_required_even_if_its_field_has_a_default():
    data = encode_message(UploadStatusMessage("pocket", "abc", "a.wav", "done"))
    header = data[6:].replace(b',"part":0', b"")
    with pytest.raises(MalformedMessageError, match="invalid header keys"):
        decode_message(data[:4] + struct.pack(">H", len(header)) + header)


def test_mutated_messages_that_pass_validation_can_be_stored(data):
    rng = random.Random(0)
    features = make_features(("Home", 1))
    seeds = [
        *make_frame_messages(features, boot_id="b"),
        *make_upload_messages(features, "f"),
        ClockStepMessage("m", "b", 0, MONDAY),
    ]
    edge_values = [
        None,
        True,
        -1,
        0,
        1,
        59.9,
        2**31 - 1,
        2**33 - 1,
        -(2**32),
        "",
        "\0",
        "f",
        "user",
        [],
        {},
    ]
    accepted = []
    for _ in range(20_000):
        seed = rng.choice(seeds)
        if rng.random() < 0.1:
            mutant = encode_with_header_changes(
                seed, **{rng.choice(seed.__struct_encode_fields__): rng.choice(edge_values)}
            )
        else:
            mutant = bytearray(encode_message(seed))
            for _ in range(rng.randint(1, 6)):
                offset = rng.randrange(min(len(mutant), 300))
                mutant[offset : offset + rng.randint(0, 2)] = rng.randbytes(rng.randint(0, 2))
        with suppress(MalformedMessageError):
            accepted.append(decode_and_validate(bytes(mutant)))
    assert 200 < len(accepted) < 5000
    store_messages(data, accepted)
