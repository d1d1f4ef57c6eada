"""The same as `stereoface enroll`."""

from stereoface.cli import main

if __name__ == "__main__":
    main("enroll")
