"""One photo or folder from path to outcome, for dcmd's changes and a person's alike."""
