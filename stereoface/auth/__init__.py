"""Frames to findings, and findings to decisions."""
