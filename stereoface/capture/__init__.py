"""Cameras, videos, streams and folders, all as sequences of StereoFrame."""
