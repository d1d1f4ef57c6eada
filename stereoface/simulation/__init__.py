"""Rendered rigs, boards, heads and attacks. Needs the `3d` extra."""
