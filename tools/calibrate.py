"""The same as `stereoface calibrate`."""

from stereoface.cli import main

if __name__ == "__main__":
    main("calibrate")
