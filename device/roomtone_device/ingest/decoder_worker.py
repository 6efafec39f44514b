"""The decoder's child process, which confines an FFmpeg crash or hang to one file."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec

from roomtone_device.audio.container import AudioFile, open_audio_file
from roomtone_device.audio.errors import UnreadableAudioError
from roomtone_device.audio.formats.byte_ranges import read_at
from roomtone_device.audio.formats.id3 import get_id3_length
from roomtone_device.audio.formats.riff import iterate_chunks
from roomtone_device.audio.frames import read_minutes
from roomtone_device.audio.reader import EndOfFile
from roomtone_device.audio.tracks import describe_track
from roomtone_device.ingest.decoder_protocol import (
    DecodeRequest,
    EndReply,
    ErrorReply,
    FrameReply,
    Reply,
    SilenceReply,
    TagsReply,
)
from roomtone_device.system.parallel import limit_cores
from roomtone_device.system.processes import exit_with_parent
from roomtone_device.timestamps.tags import MAX_BLOCK_BYTES, Tags, parse_tags

_MIN_REPORTED_SILENCE_SECONDS = 5
_TAG_CHUNK_NAMES = (b"bext", b"guan", b"wamd", b"olym", b"id3 ")


def read_tags(audio_file: AudioFile) -> Tags:
    file = audio_file.file
    chunks = {chunk.name.lower(): chunk for chunk in iterate_chunks(file)}
    blocks = {
        name: chunks[name].read(file, MAX_BLOCK_BYTES)
        for name in _TAG_CHUNK_NAMES
        if name in chunks
    }
    header = read_at(file, 0, 64)
    if id3_length := get_id3_length(header[:10]):
        blocks[b"id3 "] = read_at(file, 0, min(id3_length, MAX_BLOCK_BYTES))
    elif header[1:4] == b"dss":
        blocks[b"olym"] = header
    return parse_tags(audio_file.stream.metadata | audio_file.container.metadata, blocks)


def _decode_frames(audio_file: AudioFile) -> Iterator[Reply]:
    silent_seconds, has_frames = 0.0, False
    for item in read_minutes(audio_file):
        if isinstance(item, EndOfFile):
            yield _build_end_reply(audio_file, item, silent_seconds, has_frames=has_frames)
            return
        silent_seconds += item.minute.silent_seconds
        has_frames |= bool(item.minute.frames)
        for frame in item.minute.frames:
            yield FrameReply(
                frame.start,
                frame.seconds,
                frame.pack(),
                frame.speech_mask,
                frame.fingerprint,
                item.fraction_done,
            )
        if not item.minute.frames:
            yield SilenceReply()


def _build_end_reply(
    audio_file: AudioFile, end: EndOfFile, silent_seconds: float, *, has_frames: bool
) -> EndReply:
    damage, note = end.damage, describe_track(audio_file.container, audio_file.stream)
    if silent_seconds and not has_frames:
        damage += " The file has only digital silence. Check the microphone."
    elif silent_seconds >= _MIN_REPORTED_SILENCE_SECONDS:
        note += f" {silent_seconds:.0f} s of digital silence is a gap."
    return EndReply(end.seconds, damage.strip(), note.strip())


def _handle_request(request: DecodeRequest) -> Iterator[Reply]:
    limit_cores(1 if request.shares_cores else None)
    try:
        with open_audio_file(Path(os.fsdecode(request.path))) as audio_file:
            yield TagsReply(read_tags(audio_file))
            if request.with_frames:
                yield from _decode_frames(audio_file)
    except UnreadableAudioError as error:
        yield ErrorReply(error.reason)
    except Exception as error:
        yield ErrorReply(f"The decoder failed: {error!r:.200}. Convert the file to WAV or MP3.")


def main() -> None:
    exit_with_parent()
    # `sys.stdout.buffer` may be unbuffered, in which case a write can be partial.
    with os.fdopen(1, "wb") as output:
        for line in sys.stdin.buffer:
            for reply in _handle_request(msgspec.json.decode(line, type=DecodeRequest)):
                output.write(msgspec.json.encode(reply) + b"\n")
                output.flush()


if __name__ == "__main__":
    main()
