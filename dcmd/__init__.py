"""Fix the orientation of camera JPEGs and tag them by category, in place."""

from pathlib import Path

SHIPPED = Path(__file__).parent / "shipped"
"""Holds the repository's models/, etc/ and systemd/ folders, in a checkout and in a wheel."""
