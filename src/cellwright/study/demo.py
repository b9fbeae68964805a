"""Running a method on its sample, without a window."""

import itertools
from functools import cache
from pathlib import Path

from cellwright.core.annotations import Annotations
from cellwright.core.context import Context
from cellwright.core.method import AnyMethod, Example
from cellwright.errors import UsageError
from cellwright.methods import method_named
from cellwright.samples import DEMOS, WARM_UPS, Sample
from cellwright.study import pipeline
from cellwright.study.api import run
from cellwright.study.results import Results


@cache
def warm_up(method: AnyMethod) -> None:
    """Run a method on a small sample, so that its kernels are compiled before the first stroke."""
    if method.name not in WARM_UPS:
        return
    specimen, context = WARM_UPS[method.name](), Context()
    example = Example(specimen.image(), Annotations(specimen.strokes))
    recipe = pipeline.teach(method, [example], method.settings_type(), context)
    pipeline.analyse(recipe, example, context)


def demo_sample(method: str) -> Sample:
    """Return the specimen with which a method is shown."""
    if method_named(method).name not in DEMOS:
        raise UsageError(f'There is no sample for "{method}". Choose from: {", ".join(DEMOS)}.')
    return DEMOS[method]()


def demo(method: str = "stain", /, *, output: str | Path | None = None) -> Results:
    """Teach a method on its simulated sample and analyse it; by default into a new folder here."""
    specimen = demo_sample(method)
    if output is None:
        names = (f"demo-results-{n}" if n > 1 else "demo-results" for n in itertools.count(1))
        output = next(name for name in names if not Path(name).exists())
    settings = dict(specimen.settings)
    return run(method, specimen.image(), strokes=specimen.strokes, output=output, **settings)  # type: ignore[arg-type]
