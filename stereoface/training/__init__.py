"""Renders or recordings to weights. Needs the `train` extra."""
