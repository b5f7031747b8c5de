"""From a file's bytes to facts and pixels, and from a change to byte edits."""
