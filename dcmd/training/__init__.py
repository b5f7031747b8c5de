"""Fitting and scoring the models. Nothing here runs on the board."""
