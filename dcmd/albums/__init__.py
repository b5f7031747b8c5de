"""Groups of catalogued photos. Nothing here deletes, moves or edits a photo."""
