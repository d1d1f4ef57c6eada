"""The folder that holds one installation's rig, settings and gallery."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs

from stereoface.files import typed_path


@dataclass(frozen=True)
class Home:
    folder: Path

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None = None) -> Self:
        """`folder`, or else STEREOFACE_HOME, or else the platform's folder for a user's data."""
        chosen = folder or os.environ.get("STEREOFACE_HOME") or platformdirs.user_data_path("stereoface")
        return cls(typed_path(chosen))

    @property
    def rig_path(self) -> Path:
        return self.folder / "rig.json"

    @property
    def previous_rig_path(self) -> Path:
        return self.folder / "rig.previous.json"

    @property
    def settings_path(self) -> Path:
        return self.folder / "settings.toml"

    @property
    def database_path(self) -> Path:
        return self.folder / "gallery.db"

    @property
    def key_path(self) -> Path:
        return self.folder / "gallery.key"

    @property
    def tokens_path(self) -> Path:
        return self.folder / "tokens.json"

    @property
    def thresholds_path(self) -> Path:
        """Match thresholds that `stereoface evaluate` measured here."""
        return self.folder / "thresholds.json"

    def calibration_page_path(self, refused: bool = False) -> Path:
        return self.folder / ("calibration-refused.html" if refused else "calibration.html")

    def file(self, typed: str) -> Path:
        """A path from the settings, which is relative to the home."""
        return self.folder / typed_path(typed)

    @property
    def recordings_folder(self) -> Path:
        return self.folder / "recordings"
