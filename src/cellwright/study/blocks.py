"""Any method on an image too large to hold: in overlapping blocks, each object counted once."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cellwright.algorithms.network import STRIDE
from cellwright.core.cache import Cache
from cellwright.core.context import Context, ignore
from cellwright.core.image import Window
from cellwright.core.method import Example
from cellwright.core.recipe import Recipe
from cellwright.core.result import Result
from cellwright.io.files import writing
from cellwright.io.zarrs import LabelStore
from cellwright.study import pipeline
from cellwright.study.overview import Overview
from cellwright.study.stitching import Stitcher

_PIXELS = {2: 9_000_000, 3: 36_000_000}  # Of a block with its halo.
_FINEST = 2  # Where a method's grid has more cells to a pixel, blocks are smaller in proportion.


@dataclass(frozen=True, eq=False)
class StoredLabels:
    """A label image in a Zarr folder."""

    folder: Path
    array: Any

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.array[...]


def analyse(
    recipe: Recipe,
    example: Example,
    overview: Overview,
    side: int | None,
    scratch: Path,
    context: Context,
) -> Result:
    """Survey the whole once, run each block that is not empty, and stitch the objects together."""
    method, image, model, settings = recipe.method, example.image, recipe.model, recipe.settings
    pipeline.check(method, example)
    quiet = replace(context, on_progress=ignore, on_layer=ignore)
    survey = method.survey_sample(overview.sample, model, settings, replace(quiet, cache=Cache()))
    steps = image.steps(dict(settings).get("z_ratio", 1.0))
    halos = [math.ceil(method.halo(survey) / step) for step in steps]
    periods = np.divide(image.shape, method.grid(survey, image.shape)) * STRIDE
    blocks = list(plan_blocks(image.shape, halos, periods.tolist(), side))
    wanted = [block for block in blocks if not overview.is_empty(block[0])] or blocks[:1]
    with writing(scratch):
        stores = {n: LabelStore(scratch / n, image.shape, image.pixel_size) for n in method.layers}
    stitcher, first = Stitcher(method, stores, np.array(halos)), None
    for index, (core, window) in enumerate(wanted):
        context.report(f"block {index + 1} of {len(wanted)}", index / len(wanted))
        block = Example(image.crop(window), example.annotations.crop(window))
        result = method.run(block, model, survey, settings, replace(quiet, cache=Cache()))
        with writing(scratch):
            stitcher.add(result, core, window)
        if first is None or (first.objects.empty and len(result.objects)):
            first = replace(result, layers={}, details=None if stores else result.details)
        del block, result  # Or they would be held while the next block is analysed.
    assert first
    objects, tables = stitcher.tables()
    with writing(scratch):
        for store in stores.values():
            store.finish()
    layers: Any = {
        name: StoredLabels(scratch / name, store.array) for name, store in stores.items()
    }
    # All other facts come from the survey, and so are the same in each block.
    shares = (name for name in first.facts if name.startswith("percent_of_field"))
    facts = {
        **first.facts,
        **dict.fromkeys(shares, 100 * stitcher.masked / math.prod(image.shape)),
        "blocks": len(blocks),
        "empty_blocks": len(blocks) - len(wanted),
    }
    whole = Result(
        objects, layers, facts, tables=tables, remark=first.remark, details=first.details
    )
    return pipeline.conclude(method, whole, example)


def plan_blocks(
    shape: tuple[int, ...], halos: Sequence[int], periods: Sequence[float], side: int | None
) -> Iterator[tuple[Window, Window]]:
    """Yield each block's core, and its window with the halo.

    Windows end where lines of the method's grid, `periods` apart, fall nearest to whole pixels,
    so that a block is resampled almost as that part of the whole image would be.
    """
    counts = np.ceil(np.divide(shape, side)).astype(int) if side else np.ones(len(shape), int)

    def sides() -> Any:
        return np.minimum(shape / counts + 2 * np.array(halos), shape)

    most = _PIXELS[len(shape)] * min(_FINEST * math.prod(each / STRIDE for each in periods), 1)
    while not side and sides().prod() > most:
        room = shape / counts / halos
        if room.max() < 1.5:
            break
        counts[room.argmax()] += 1
    axes = []
    for size, count, halo, period in zip(shape, counts, halos, periods, strict=True):
        cuts = np.linspace(0, size, count + 1).round().astype(int).tolist()
        ends = [
            ((a, b), (_on_line(a - halo, period, -1, size), _on_line(b + halo, period, 1, size)))
            for a, b in itertools.pairwise(cuts)
        ]
        axes.append(ends)
    for block in itertools.product(*axes):
        yield tuple(core for core, _ in block), tuple(window for _, window in block)


def _on_line(place: int, period: float, way: int, size: int) -> int:
    """Move outwards to the one of the next few lines that is nearest to a whole pixel."""
    lines = (
        math.floor(place / period) + (way > 0) + way * np.arange(max(int(40 / period), 2))
    ) * period
    return int(np.clip(round(lines[np.abs(lines - lines.round()).argmin()]), 0, size))
