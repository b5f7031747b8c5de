"""HEIF files, as phones (HEIC) and cameras (HIF) write them."""
