"""From clicked images to a trained detector, and to what the clicks say about the markers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cellwright.arrays import BoolArray, FloatArray
from cellwright.core.context import Context
from cellwright.core.method import Example
from cellwright.errors import UntaughtError
from cellwright.methods.coloc import classes
from cellwright.methods.coloc.cells import signal_at
from cellwright.methods.coloc.classes import Vocabulary
from cellwright.methods.coloc.model import Assay, ColocModel
from cellwright.methods.coloc.settings import ColocSettings
from cellwright.methods.coloc.survey import survey_image
from cellwright.methods.detector.lessons import Lesson, lesson_of
from cellwright.methods.detector.model import Design

LEAST_CLICKS = 3
_MOST_MARKERS = 32


def learn(
    examples: Sequence[Example], settings: ColocSettings, context: Context, earlier: ColocModel
) -> ColocModel:
    """Train on all examples: on from the earlier weights, if those are of the same design."""
    plan, clicked = settings.plan(), [each for each in examples if each.annotations.clicks]
    names = [classes.class_of(click) for each in clicked for click in each.annotations.clicks]
    words = _vocabulary(names, examples[0].image.channel_names, earlier)
    first = max(clicked, key=lambda each: len(each.annotations.clicks))
    cells = tuple(c.position for c in first.annotations.clicks if c.kind != classes.BACKGROUND)
    lead = survey_image(first.image, ColocModel(), settings, context, cells)
    pixel = first.image.spacing[-1] if first.image.pixel_size else None
    image, diameter = first.image, lead.diameter
    if earlier.assay and not settings.diameter:  # A size that wanders would undo what was learnt.
        diameter = earlier.assay.diameter * ((earlier.assay.pixel or 0) / (pixel or np.inf) or 1)
    assay = Assay(
        image.channel_count,
        image.channel_names,
        lead.channels,
        diameter,
        pixel,
        words,
        (),
        (),
        (),
        None,
        settings.combinations,
    )
    lessons = [_lesson(each, assay, lead.bright_field, settings, context) for each in clicked]
    if not any(each.complete.any() for each in lessons):
        raise UntaughtError(
            "Corrections alone cannot train. Draw a Teach region, and click or accept its cells."
        )
    if len({len(each.image.shape) for each in clicked}) > 1:
        raise UntaughtError("The clicked images are both planes and stacks. Teach on one kind.")
    assay = _with_markers(assay, lessons, settings, lead.bright_field)
    outputs = words.markers
    if plan.published:  # The paper knows classes, not markers.
        rows = np.unique(np.vstack([e.labels[e.labels.any(axis=1)] for e in lessons]), axis=0)
        outputs = tuple(words.names(rows))
        lessons = [replace(e, labels=(e.labels[:, None] == rows).all(axis=2)) for e in lessons]
    design = Design(plan, "", len(lead.channels), len(image.shape) == 3, lead.bright_field, outputs)

    from cellwright.methods.detector.training import train  # noqa: PLC0415  It loads torch.

    detector = train(
        lessons,
        design,
        earlier.detector,
        context,
        lambda record, best: context.on_training(record, best and ColocModel(assay, best)),
        overlays=not plan.published and not lead.bright_field and bool(np.any(assay.combines)),
        device=settings.device,
    )
    return ColocModel(assay, detector)


def _vocabulary(names: Sequence[str], channels: Sequence[str], earlier: ColocModel) -> Vocabulary:
    """Return the markers that are clicked, in their earlier order or that of the channels."""
    words = Vocabulary().with_classes(names)
    if not words.markers:
        raise UntaughtError("No cell is clicked, so there is nothing to learn. Click some cells.")
    if len(words.markers) > _MOST_MARKERS:
        raise UntaughtError(
            f"The clicks have {len(words.markers)} classes; the limit is {_MOST_MARKERS}. "
            "Check that class holds markers, and not the names of single cells."
        )
    counts = Counter(m.casefold() for name in names for m in classes.markers_of(name))
    for marker in words.markers:
        if (count := counts[marker.casefold()]) < LEAST_CLICKS:
            raise UntaughtError(
                f'"{marker}" is clicked on {count} cell{"s" * (count > 1)}, and training needs '
                f"{LEAST_CLICKS}; a few dozen are better. Click more, or check its spelling."
            )
    if earlier.assay and {*earlier.assay.words.markers} == {*words.markers}:
        return replace(words, markers=earlier.assay.words.markers)
    places = {name.casefold(): place for place, name in enumerate(channels)}
    order = sorted(words.markers, key=lambda marker: places.get(marker.casefold(), len(places)))
    return replace(words, markers=(*order,))


def _lesson(
    example: Example, assay: Assay, bright_field: bool, settings: ColocSettings, context: Context
) -> Lesson:
    marked, surveyed = (
        example.annotations,
        survey_image(example.image, ColocModel(assay), settings, context),
    )
    field = replace(surveyed, bright_field=bright_field).field(
        example.image, settings.plan().cell, context
    )
    places, labels = classes.clicked_cells(marked.clicks, assay.words, surveyed.cell)
    regions = [region for region in marked.regions if region.clicked or region.excluded]
    corrections = all(c.kind.startswith((classes.LONE, classes.BACKGROUND)) for c in marked.clicks)
    whole = not corrections and not any(region.clicked for region in regions)
    return lesson_of(field, places, labels, regions, whole=whole)


def _with_markers(
    assay: Assay, lessons: Sequence[Lesson], settings: ColocSettings, bright_field: bool
) -> Assay:
    """Find each marker's own channel, and from that which markers one cell can have together."""
    labels = np.vstack([each.labels for each in lessons])
    signals = np.vstack([signal_at(each.field, each.places) for each in lessons])
    labels, signals = labels[labels.any(axis=1)], signals[labels.any(axis=1)]
    homes = [None if bright_field else _home(signals, own) for own in labels.T]
    faintest = [
        0.0 if home is None else 0.4 * float(np.quantile(signals[own, home], 0.05))
        for home, own in zip(homes, labels.T, strict=True)
    ]
    apart = np.array([[None not in (a, b) and a != b for a in homes] for b in homes])
    detected = (labels.T @ labels) | apart
    combines = detected if settings.combinations == "detect" else apart | True
    combines = combines & ~np.eye(len(homes), dtype=bool) & (settings.combinations != "no")
    common = int(labels.mean(axis=0).argmax())
    everyone = common if len(homes) > 2 and labels[:, common].mean() >= 0.9 else None
    pairs = tuple(map(tuple, combines.tolist()))
    return replace(assay, homes=(*homes,), faintest=(*faintest,), combines=pairs, everyone=everyone)


def _home(signals: FloatArray, own: BoolArray) -> int | None:
    """Return the channel in which a marker's cells clearly outshine the other cells."""
    if own.all():
        return None
    mine, others = (np.median(signals[rows], axis=0).clip(0) for rows in (own, ~own))
    channel = int(np.argmax(mine / (others + 1)))
    return channel if mine[channel] > 1.8 * others[channel] + 1 else None
