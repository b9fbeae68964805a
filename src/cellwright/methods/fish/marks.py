"""The clicks that `fish` understands."""

import re

from cellwright.core.annotations import Click
from cellwright.core.method import Mark

GRADES = ("bad", "medium", "good")
BAD, MEDIUM, GOOD = range(3)

CLICKS = {
    "good": Mark("Good", "#3ddc84", "Click nuclei whose outline is right."),
    "medium": Mark("Medium", "#ffd23f", "Click nuclei whose outline is slightly off."),
    "bad": Mark("Bad", "#ff5d5d", "Click what is merged, split, blurred or no nucleus."),
}
SPOT_EDIT = Mark("", "#ffffff", "", derived=True)


def spot_edit(place: tuple[float, ...], channel: int, *, add: bool) -> Click:
    """Return the click that adds or removes a spot."""
    return Click(place, f"{'add' if add else 'remove'} spot {channel}")


def read_spot_edit(kind: str) -> tuple[bool, str] | None:
    """Return whether a class of click adds a spot, and its channel; None if it is no such edit."""
    match = re.fullmatch(r"(add|remove) spot (.+)", kind)
    return (match[1] == "add", match[2]) if match else None
