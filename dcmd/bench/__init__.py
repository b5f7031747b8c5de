"""The profiler, and sample photos."""
