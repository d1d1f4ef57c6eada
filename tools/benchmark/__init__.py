"""The benchmark behind `make bench` and `make soak`. docs/speed.md has its figures and its method."""
