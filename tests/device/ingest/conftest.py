import os
from contextlib import closing
from copy import replace
from datetime import UTC

import pytest

from roomtone_device.ingest.decoder_pool import DecoderPool
from roomtone_device.ingest.file_cache import FileCache
from roomtone_device.ingest.ingester import Ingester
from roomtone_device.ingest.scanner import DirectoryScanner
from roomtone_device.protocol.messages import FrameMessage, decode_message, encode_message
from tests.support.audio_files import write_test_file


@pytest.fixture(scope="module")
def decoders():
    with closing(DecoderPool()) as decoders:
        yield decoders


class IngestHarness:
    def __init__(self, directory, cache, decoders):
        self.directory, self.sent = directory, []
        self.ingester = Ingester(cache, decoders, self.send, UTC)

    def send(self, messages):
        self.sent += [decode_message(encode_message(message)) for message in messages]

    def ingest_file(self, name, content=None, *, mtime=None, settings=None, **options):
        path = self.directory / name
        if content is not None:
            write_test_file(path, content)
        if mtime:
            os.utime(path, (mtime, mtime))
        self.sent = []
        configured_directories = [replace(settings, path=str(self.directory))] if settings else []
        return self.ingester.ingest_file(
            DirectoryScanner(configured_directories, ()).scan_file(path, self.directory), **options
        )

    @property
    def frames(self):
        return [message for message in self.sent if isinstance(message, FrameMessage)]


@pytest.fixture
def harness(tmp_path, decoders):
    with closing(FileCache(tmp_path / "uploads.db")) as cache:
        yield IngestHarness(tmp_path / "pocket", cache, decoders)
