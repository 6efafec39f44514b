from copy import replace

import pytest
import zmq

from roomtone_device.features.fingerprint import BIN_COUNT
from roomtone_device.protocol.messages import (
    FrameMessage,
    MalformedMessageError,
    decode_message,
    encode_message,
)
from roomtone_device.transport.connection import STATUS_STORED, STATUS_UPGRADE
from tests.support.senders import create_local_address, open_local_sender
from tests.support.timeouts import TIMEOUT_SECONDS

FRAME = FrameMessage("microphone", "run", 0.0, 0.0, 60.0, b"features", boot_time=0.0)
FINGERPRINT = bytes(index % 256 for index in range(BIN_COUNT))


@pytest.mark.parametrize(("mask", "version"), [(None, 1), (0, 2), (2**60 - 1, 2)])
def test_mask_survives_encoding_and_leaves_the_body_unchanged(mask, version):
    data = encode_message(replace(FRAME, speech_mask=mask))
    assert (data[2], decode_message(data).speech_mask) == (version, mask)
    assert data.endswith(b"}features")


@pytest.mark.parametrize("mask", [-1, 2**60, 0.5, "1"])
def test_invalid_mask_is_rejected(mask):
    with pytest.raises(MalformedMessageError, match="speech"):
        decode_message(encode_message(replace(FRAME, speech_mask=mask)))


def test_fingerprint_adds_under_one_kilobyte_and_leaves_the_body_unchanged():
    data = encode_message(replace(FRAME, fingerprint=FINGERPRINT))
    assert (data[2], decode_message(data).fingerprint) == (3, FINGERPRINT)
    assert data.endswith(b"}features") and len(data) - len(encode_message(FRAME)) < 1000


@pytest.mark.parametrize(
    ("server_version", "expected"), [(1, FRAME), (2, replace(FRAME, speech_mask=5))]
)
def test_older_server_receives_the_features_that_it_reads(server_version, expected, data):
    address = create_local_address(data)
    with zmq.Context() as context, context.socket(zmq.ROUTER) as server:
        server.bind(address.endpoint)
        with open_local_sender(data) as sender:
            sender.send([replace(FRAME, speech_mask=5, fingerprint=FINGERPRINT)])
            status = STATUS_UPGRADE
            while status == STATUS_UPGRADE:
                assert server.poll(1000 * TIMEOUT_SECONDS)
                peer_id, request_id, message = server.recv_multipart()
                status = STATUS_STORED if message[2] <= server_version else STATUS_UPGRADE
                server.send_multipart([peer_id, request_id, status])
            assert message == encode_message(expected)
            assert sender.wait_until_delivered(TIMEOUT_SECONDS)
