"""Training for the engines of the two source papers."""
