"""Checkerboard views to a Rig, and the file that keeps it."""
