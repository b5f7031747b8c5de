"""Mounts, watching, the bounded queue and systemd. Knows nothing of JPEG or models."""
