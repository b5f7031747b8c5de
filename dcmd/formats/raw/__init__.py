"""Cameras' RAW files, which dcmd reads through their previews and never writes."""
