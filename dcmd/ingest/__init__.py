"""Verified copies of cards and cameras. docs/import.md has the rules."""
