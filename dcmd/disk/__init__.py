"""Volumes, walking folders, and the one durable write."""
