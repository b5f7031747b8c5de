"""EXIF, XMP, IPTC and TIFF directories, whichever format holds them."""
