"""The tabs of the page. Each sorts the photos of a scope into sections."""
