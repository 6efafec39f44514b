"""Removes forgotten frames from the spools, and leaves all other messages to be delivered."""

from collections.abc import Sequence
from pathlib import Path

from roomtone.common.data_directory import DataDirectory
from roomtone.common.erasures import Erasure
from roomtone.transport.forgotten_frames import ErasureMatcher, try_decode
from roomtone_device.protocol.messages import FrameMessage
from roomtone_device.system.files import shred_file, write_atomically
from roomtone_device.transport.spool import encode_batch, parse_batch


def erase_spooled_frames(
    data_directory: DataDirectory, erasures: Sequence[Erasure]
) -> tuple[int, list[Path]]:
    """Return the number of frames removed, and the files with messages that cannot be dated."""
    frame_count, unreadable_paths = 0, []
    matcher = ErasureMatcher(data_directory, erasures)
    for path in sorted(data_directory.spool_directory.glob("*/[!.]*")):
        try:
            messages, is_damaged = parse_batch(path.read_bytes())
        except FileNotFoundError:  # It has just been delivered.
            continue
        decoded = list(map(try_decode, messages))
        kept = [
            data
            for data, message in zip(messages, decoded, strict=True)
            if not (isinstance(message, FrameMessage) and matcher.is_frame_erased(message))
        ]
        frame_count += len(messages) - len(kept)
        if None in decoded:
            unreadable_paths.append(path)
        # The corrupt part of a damaged file cannot be dated or delivered, so it is removed too.
        if not kept:
            shred_file(path)
        elif is_damaged or kept != messages:
            write_atomically(path, encode_batch(kept))
    return frame_count, unreadable_paths
