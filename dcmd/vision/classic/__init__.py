"""The engines of the two source papers."""
