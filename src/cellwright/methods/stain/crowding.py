"""Nuclei in crowded tissue, by the detector that clicks train."""

from collections.abc import Callable, Sequence

import numpy as np

from cellwright.algorithms.dyes import WHITE
from cellwright.algorithms.labels import renumber
from cellwright.algorithms.tessellation import tessellate
from cellwright.arrays import ByteArray, IntArray
from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.errors import UntaughtError
from cellwright.methods.detector.field import Field, prepare
from cellwright.methods.detector.lessons import Lesson, lesson_of
from cellwright.methods.detector.model import Design, Detector, Plan

CENTRES = ("nucleus", "positive", "negative")
"""The classes of click that can mark the centre of a nucleus."""

LEAST_CLICKS = 10
_DESIGN = Design(Plan(), "", 3, stack=False, bright_field=True, outputs=("nucleus",))


def field_of(balanced: ByteArray, *, diameter: float, aspect: float) -> Field:
    """Return the image as the detector sees it."""
    channels = tuple(np.moveaxis(balanced, 2, 0))
    return prepare(
        channels,
        diameter=diameter,
        steps=(aspect, 1),
        cell=Plan.cell,
        bright_field=True,
        units=(-WHITE / 10,) * 3,
    )


def lessons_of(field: Field, marked: Annotations, found: int) -> list[Lesson]:
    """Return what an image's clicks teach, given how many nuclei are found without them.

    Clicks are complete in a clicked region, or if there are half as many as nuclei. Fewer
    positive and negative ones are only flips.
    """
    regions = [region for region in marked.regions if region.clicked or region.excluded]
    clicks = [click for click in marked.clicks if click.kind in CENTRES]
    whole = not any(region.clicked for region in regions)
    if whole and len(clicks) < max(found / 2, LEAST_CLICKS):
        if any(click.kind == "nucleus" for click in clicks):
            raise UntaughtError(
                f"{len(clicks)} of about {found} nuclei are clicked. Draw a Teach region (or give "
                "--regions) around the part in which all are."
            )
        return []
    if not whole:  # Outside, a flip may lie anywhere in its cell.
        clicks = [
            c
            for c in clicks
            if c.kind == "nucleus" or any(r.contains(*np.array(c.position)) for r in regions)
        ]
    clicks += [click for click in marked.clicks if click.kind in {"add", "remove"}]
    places = np.reshape([click.position for click in clicks], (-1, 2))
    labels = np.array([[click.kind != "remove"] for click in clicks], bool)
    return [lesson_of(field, places, labels, regions, whole=whole)] if labels.any() else []


def train_on(
    lessons: Sequence[Lesson],
    earlier: Detector | None,
    context: Context,
    as_model: Callable[[Detector], object],
) -> Detector:
    """Train the detector. `as_model` makes a model of the best so far."""
    if (count := sum(int(each.labels.sum()) for each in lessons)) < LEAST_CLICKS:
        raise UntaughtError(
            f"{count} nuclei are clicked, and training needs {LEAST_CLICKS}. Click more."
        )

    from cellwright.methods.detector.training import train  # noqa: PLC0415  It loads torch.

    return train(
        lessons,
        _DESIGN,
        earlier,
        context,
        lambda record, best: context.on_training(record, best and as_model(best)),
        overlays=False,
        device="fastest",
    )


def nuclei_at_detections(
    outlines: IntArray,
    field: Field,
    detector: Detector,
    context: Context,
    *,
    diameter: float,
    aspect: float,
) -> IntArray:
    """Give each detection its part of the outline that it lies in or, in none, a small disc."""
    from cellwright.methods.detector.inference import detect  # noqa: PLC0415  It loads torch.

    seen, seeds = (
        detect(field, detector, context, device="fastest"),
        np.zeros_like(outlines, np.int32),
    )
    pixels = field.to_image(seen.places[seen.scores >= 0.5])[:, 1:].round().astype(int)
    pixels = pixels.clip(0, np.subtract(outlines.shape, 1))
    pixels = pixels[np.lexsort(pixels.T[::-1])]
    seeds[*pixels.T] = np.arange(1, len(pixels) + 1)
    nearest = tessellate(seeds, reach=1.2 * diameter, aspect=aspect)
    hosts = np.append(0, outlines[*pixels.T])[nearest]
    discs = tessellate(seeds, reach=0.35 * diameter, aspect=aspect)
    return renumber(np.where(hosts > 0, nearest * (outlines == hosts), discs))
