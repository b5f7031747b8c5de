"""JPEG files as bytes: segments, EXIF, XMP, previews and edits. Knows no models or policy."""
