"""The strokes and clicks that `stain` understands."""

from cellwright.core.method import Mark

STAIN, BACKGROUND, COUNTERSTAIN, LEAVE_OUT = 1, 2, 3, 4

STROKES = {
    STAIN: Mark("Stain", "#ff9f1c", "Paint on stain, both strong and weak.", essential=True),
    BACKGROUND: Mark(
        "Background", "#2ec4b6", "Paint on glass and on unstained tissue.", essential=True
    ),
    COUNTERSTAIN: Mark(
        "Counterstain", "#5c9dff", "Paint on a few nuclei that have no stain.", essential=True
    ),
    LEAVE_OUT: Mark(
        "Skip nuclei", "#c77dff", "Paint on nuclei that should not count, such as stroma."
    ),
}

CLICKS = {
    "add": Mark("Add nucleus", "#7ae582", "Click the centre of a nucleus that was missed."),
    "remove": Mark("Remove", "#d0d0d0", "Click on what is not a nucleus."),
    "flip": Mark("Flip +/−", "#ffe45e", "Click a cell to turn it positive or negative."),
    "nucleus": Mark(
        "Nucleus", "#f2a0ff", "Click every nucleus in a Teach region, then press Train."
    ),
    # What a flip becomes in the widget, where the state that it flipped is known.
    "positive": Mark("", "#ffe45e", ""),
    "negative": Mark("", "#ffe45e", ""),
}
