"""Error rates and their report."""
