"""Every error that stereoface raises on purpose. Each message names the cause and the next step."""


class StereofaceError(Exception):
    """Bad input or set-up."""


class SourceError(StereofaceError):
    """A camera, stream or file cannot be read, or does not fit the rig."""


class CameraLostError(SourceError):
    """A camera or stream cannot be opened, has stopped, or has frozen. It may come back."""


class LightError(StereofaceError):
    """A lamp is not set up, or cannot be switched."""


class RigError(StereofaceError):
    """The rig file is missing or unusable."""


class ModelError(StereofaceError):
    """A checkpoint or graph is missing or damaged."""


class GalleryError(StereofaceError):
    """The gallery cannot be opened or changed."""


class NobodyError(GalleryError):
    """Nobody of that name is enrolled."""


class NameTakenError(GalleryError):
    """Someone else has that name."""


class TooManyPeopleError(GalleryError):
    """The gallery is larger than false matches were measured for."""


class DatabaseAwayError(GalleryError):
    """The shared database cannot be used. It may come back."""


class ActionError(StereofaceError):
    """A relay, command or broker is not set up, or did not do its part."""


class BusyError(StereofaceError):
    """The service is doing something else that cannot be shared."""


class RefusedError(StereofaceError):
    """The input was read, and is not good enough to act on. Nothing was changed."""


def explain_invalid(error: Exception) -> str:
    """A parser's or pydantic's complaint in one line."""
    if not (hasattr(error, "errors") and callable(error.errors)):
        return str(error)
    problems = []
    for each in error.errors():
        complaint = "unknown key" if each["type"] == "extra_forbidden" else each["msg"].removeprefix("Value error, ")
        problems.append(": ".join(filter(None, [".".join(map(str, each["loc"])), complaint])))
    return "; ".join(problems)
