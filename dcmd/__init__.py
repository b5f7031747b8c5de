"""Turn photos upright and tag what they show, in place."""

from pathlib import Path

SHIPPED = Path(__file__).parent / "shipped"
"""Holds the repository's models/ folder, in a checkout and in a wheel."""
