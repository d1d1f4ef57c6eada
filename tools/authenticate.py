"""The same as `stereoface authenticate`."""

from stereoface.cli import main

if __name__ == "__main__":
    main("authenticate")
