"""Learning from corrections on the board: a small head beside the frozen network."""
