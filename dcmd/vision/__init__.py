"""Pixels to evidence. Knows nothing of photo files or policy."""
