"""Crash-safe writes, the catalogue and undo records. Knows nothing of pixels."""
