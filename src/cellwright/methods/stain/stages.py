"""The stages at which the settings choose among algorithms."""

from collections.abc import Sequence

from cellwright.algorithms.graph_cut import GraphCut
from cellwright.algorithms.labels import renumber
from cellwright.algorithms.palette import Palette
from cellwright.arrays import ByteArray, IntArray
from cellwright.core.context import Context
from cellwright.core.method import Example
from cellwright.errors import UntaughtError
from cellwright.methods.stain import corrections, crowding, teaching
from cellwright.methods.stain import nuclei as finders
from cellwright.methods.stain.light import correct_shading, survey_light
from cellwright.methods.stain.mask import cut_stain, factorise_colours, score_colours
from cellwright.methods.stain.model import StainModel
from cellwright.methods.stain.settings import StainSettings
from cellwright.methods.stain.survey import Survey


def fit_colours(
    examples: Sequence[Example], settings: StainSettings, context: Context
) -> StainModel:
    """Learn the colours from the strokes, or guess them without any."""
    step, seed, components = context.step, context.seed, settings.components
    swatches = []
    for example in examples:
        if (strokes := example.annotations.strokes) is not None:
            light = step(survey_light, example.image)
            balanced = step(correct_shading, example.image, light)
            nuclear = settings.nuclear
            swatches.append(
                step(teaching.sample_strokes, balanced, strokes, light, nuclear=nuclear, seed=seed)
            )
    if any(len(pixels) for each in swatches for pixels in each.painted.values()):
        published = settings.published
        return step(
            teaching.learn_colours,
            (*swatches,),
            published=published,
            components=components,
            seed=seed,
        )
    if settings.published:
        raise UntaughtError(
            "The published algorithm needs strokes. Paint on stain (1) and on background (2)."
        )
    return step(teaching.first_guess, components=components, seed=seed)


def stain_mask(
    balanced: ByteArray,
    palette: Palette,
    strokes: IntArray | None,
    model: StainModel,
    survey: Survey,
    settings: StainSettings,
    context: Context,
) -> ByteArray:
    """Tell stain from the rest, by a graph cut or by factorisation."""
    step = context.step
    if settings.decomposition == "nmf":
        costs = step(factorise_colours, palette, model.dyes)
        return step(cut_stain, step(GraphCut, balanced, mu=0), palette, costs, strokes, context)
    published, nuclear = settings.published, settings.nuclear
    seen = step(
        teaching.colours_seen, palette.colours, survey.light, published=published, nuclear=nuclear
    )
    costs = step(score_colours, seen, model.stained, model.unstained, weight=model.weight)
    graph = step(GraphCut, balanced, mu=settings.mu)
    return step(cut_stain, graph, palette, costs, strokes, context)


def nuclei_of(
    balanced: ByteArray,
    mask: ByteArray,
    block: Example,
    model: StainModel,
    survey: Survey,
    settings: StainSettings,
    context: Context,
) -> IntArray:
    """Take the nuclei that were given, or find them; then obey the clicks."""
    step, light, marked = context.step, survey.light, block.annotations
    size = {"diameter": survey.diameter, "aspect": survey.aspect}
    if marked.labels is not None:
        nuclei = step(renumber, marked.labels)
    elif settings.published:
        sigma = settings.sigma.in_pixels(block.image.pixel_size) if settings.sigma else None
        sigma = min(sigma or 0.28 * survey.diameter, max(block.image.shape))
        nuclei = step(finders.find_elliptic_nuclei, balanced, light, sigma=sigma, **size)
    else:
        dyes = model.dyes.rounded()
        nuclei = step(
            finders.find_nuclei,
            balanced,
            light,
            dyes,
            location=settings.location,
            threads=context.threads,
            **size,
        )
    if model.detector and marked.labels is None:
        field = step(crowding.field_of, balanced, **size)
        nuclei = step(crowding.nuclei_at_detections, nuclei, field, model.detector, context, **size)
    elif not settings.nuclear and marked.labels is None:
        most = 0.1 if settings.published else 0.9
        nuclei = step(finders.check_against_stain, nuclei, mask, most=most)
    edits = tuple(click for click in marked.clicks if click.kind in corrections.EDITS)
    return step(corrections.edit_nuclei, nuclei, edits, **size)
