"""Face authentication from two cheap cameras that a photo cannot fool."""

__version__ = "0.1.0"
