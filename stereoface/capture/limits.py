"""The largest image files that are read. This imports nothing, so that OpenCV can be told before it is loaded."""

MAX_IMAGE_BYTES = 256 * 2**20
MAX_IMAGE_PIXELS = 128_000_000
