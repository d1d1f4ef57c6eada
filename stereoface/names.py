"""People's names: any Unicode, and the same however they were typed."""

import unicodedata

from stereoface.errors import StereofaceError

MAX_NAME_LENGTH = 200
_DIRECTION_OVERRIDES = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def clean_name(typed: str) -> str:
    """The name with composed accents and single spaces."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not name_key(name) or len(name) > MAX_NAME_LENGTH:
        raise StereofaceError(f"Expected a name of 1 to {MAX_NAME_LENGTH} visible characters, got {len(name)}.")
    for letter in name:
        if unicodedata.category(letter) in ("Cc", "Cs") or unicodedata.bidirectional(letter) in _DIRECTION_OVERRIDES:
            raise StereofaceError(f"The name holds the control character U+{ord(letter):04X}. Type it without.")
    return name


def name_key(name: str) -> str:
    """What two spellings of one name share: case, spacing and invisible characters are set aside."""
    visible = "".join(letter for letter in name if unicodedata.category(letter) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold()).split())
