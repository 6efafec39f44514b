"""Decodes a chained Ogg file link by link, because FFmpeg stops at a change of format."""

from collections.abc import Iterator

import av

from roomtone_device.audio.blocks import SampleBlock
from roomtone_device.audio.container import AudioFile, open_byte_range
from roomtone_device.audio.decoders.packets import PacketDecoder
from roomtone_device.audio.errors import UnreadableAudioError
from roomtone_device.features.frame import SAMPLE_RATE


class OggChainDecoder:
    def __init__(self, audio_file: AudioFile) -> None:
        self._audio_file = audio_file
        self.bytes_read = 0
        self.is_truncated = PacketDecoder(audio_file).is_truncated
        self.error_count = 0

    def read_blocks(self, start: float) -> Iterator[SampleBlock]:
        position = 0
        for byte_range in self._audio_file.links:
            link_start, self.bytes_read = position, byte_range.start
            try:
                with open_byte_range(self._audio_file, byte_range) as link:
                    link_offset = max(0, start - link_start / SAMPLE_RATE)
                    if link.declared_seconds and link.declared_seconds < link_offset:
                        position += round(link.declared_seconds * SAMPLE_RATE)
                        continue
                    decoder = PacketDecoder(link)
                    for block in decoder.read_blocks(link_offset):
                        yield SampleBlock(link_start + block.position, block.samples)
                        position = link_start + block.end
                    self.error_count += decoder.error_count
            except av.FFmpegError, UnreadableAudioError:
                self.error_count += 1
