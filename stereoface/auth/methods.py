"""The liveness methods, by the name that users choose them with."""

from stereoface.depthnet.method import DEPTH
from stereoface.errors import StereofaceError
from stereoface.gate import Method
from stereoface.implicit.da3d import DA3D
from stereoface.implicit.i3d import FLASH

METHODS: dict[str, Method] = {method.name: method for method in (DEPTH, DA3D, FLASH)}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise StereofaceError(f"Expected one of {', '.join(METHODS)} as the liveness method, got {name!r}.")
    return METHODS[name]
