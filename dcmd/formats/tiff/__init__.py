"""TIFF and BigTIFF files. Most RAW formats are built on the same directories."""
