"""Decodes the next files in other workers while the caller stores the current one."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from roomtone_device.ingest.decoder_process import DecoderProcess
from roomtone_device.system.parallel import get_process_count

# A larger file uses all cores by itself.
MAX_SMALL_FILE_BYTES = 16 << 20


class DecoderPool:
    def __init__(self, *, on_wait: Callable[[], None] = lambda: None) -> None:
        """Set `on_wait`, which is called at least twice a second in a wait and may raise."""
        self._decoders = [DecoderProcess(on_wait=on_wait) for _ in range(get_process_count())]
        self._prefetching: dict[Path, DecoderProcess] = {}
        self._queued_sizes: dict[Path, int] = {}

    def prefetch_files(self, paths: Iterable[Path]) -> None:
        """Start decoding `paths`, which the caller will acquire in this order."""
        self._prefetching, self._queued_sizes = {}, {}
        for path in paths:
            with suppress(OSError):  # The file's own ingestion reports it.
                self._queued_sizes[path] = path.stat().st_size
        self._start_queued_files()

    @contextmanager
    def acquire_decoder(self, path: Path) -> Iterator[DecoderProcess]:
        """Yield the worker that is decoding `path`, or else one that is free."""
        decoder = self._prefetching.pop(path, None)
        if not decoder:  # The caller has departed from the order, or prefetching has stopped.
            self._prefetching.clear()
            self._queued_sizes.pop(path, None)
            decoder = self._decoders[0]
        yield decoder
        # After a duplicate, whose frames are not read, more duplicates are likely.
        if decoder.has_completed_frames:
            self._start_queued_files()

    def close(self) -> None:
        """Stop the workers. They start again when they are needed."""
        self.prefetch_files([])
        for decoder in self._decoders:
            decoder.close()

    def _start_queued_files(self) -> None:
        for decoder in self._decoders:
            if not self._queued_sizes or decoder in self._prefetching.values():
                continue
            path, size = next(iter(self._queued_sizes.items()))
            is_small = size <= MAX_SMALL_FILE_BYTES
            if self._prefetching and not is_small:
                return
            del self._queued_sizes[path]
            is_shared = is_small and bool(self._prefetching or self._queued_sizes)
            decoder.submit_file(path, with_frames=True, shares_cores=is_shared)
            self._prefetching[path] = decoder
            if not is_small:
                return
