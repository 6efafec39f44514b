"""Operating-system primitives: atomic writes, locks, clocks, threads and processes."""
